import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bovw.postings import blank_tally, invert, spans_of, vote


def index_of(text):
    return invert(zip(np.array_split(text, 3), np.array_split(np.arange(len(text)), 3), strict=True))


def winner(text, query, books, allowed):
    ballot = np.array([query, np.add(query, 1), range(len(query)), [1] * len(query)])
    tally = blank_tally(len(text))
    rows = vote(*index_of(text), ballot, 0, np.array(books), np.array(allowed), 1, tally)
    assert not tally.any()
    return rows[0, 0]


@given(st.lists(st.integers(0, 29), max_size=80))
def test_postings_list_each_terms_positions_in_order(text):
    terms, starts, positions = index_of(text)
    for term, (first, end) in enumerate(zip(*spans_of(terms, starts, np.arange(30), np.arange(1, 31)), strict=True)):
        assert positions[first:end].tolist() == [n for n, t in enumerate(text) if t == term]


@given(st.lists(st.integers(0, 19), min_size=20, max_size=200), st.data())
def test_a_planted_query_wins_the_vote(noise, data):
    place, query = data.draw(st.integers(4, len(noise) - 4)), [20, 21, 22, 23, 24]
    text = [*noise[:place], *query, *noise[place:]]
    assert winner(text, query, [0, len(text)], [True]) == place


def test_barred_books_give_way_before_the_cut():
    text = [0] * 5 + [1, 2] + [0] * 5 + [1, 2] + [0] * 5
    assert winner(text, [1, 2], [0, 10, len(text)], [True, True]) == 5
    assert winner(text, [1, 2], [0, 10, len(text)], [False, True]) == 12
