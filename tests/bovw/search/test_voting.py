import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bovw.index.postings import invert
from bovw.search.voting import WeightedTerms, blank_tally, vote


def winner(text, query, books, allowed):
    terms = WeightedTerms(*np.array([query, np.add(query, 1), range(len(query)), [1] * len(query)]))
    postings, tally = invert([(np.array(text), np.arange(len(text)))]), blank_tally(len(text))
    places, _, _ = vote(postings, terms, 0, np.array(books), np.array(allowed), 1, tally)
    assert not tally.any()
    return places[0]


@given(st.lists(st.integers(0, 19), min_size=20, max_size=200), st.data())
def test_a_planted_query_wins_the_vote(noise, data):
    place, query = data.draw(st.integers(4, len(noise) - 4)), [20, 21, 22, 23, 24]
    text = [*noise[:place], *query, *noise[place:]]
    assert winner(text, query, [0, len(text)], [True]) == place


def test_barred_books_give_way_before_the_cut():
    text = [0] * 5 + [1, 2] + [0] * 5 + [1, 2] + [0] * 5
    assert winner(text, [1, 2], [0, 10, len(text)], [True, True]) == 5
    assert winner(text, [1, 2], [0, 10, len(text)], [False, True]) == 12
