import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bovw.postings import Ballot, invert, vote

NOTHING_BARRED = np.zeros((0, 2), int)


def index_of(text):
    return invert(np.array(text, np.int32), np.arange(len(text), dtype=np.int32), 30)


@given(st.lists(st.integers(0, 29), max_size=80))
def test_postings_list_each_terms_positions_in_order(text):
    starts, positions = index_of(text)
    for term in range(30):
        assert positions[starts[term] : starts[term + 1]].tolist() == [n for n, t in enumerate(text) if t == term]


@given(st.lists(st.integers(0, 19), min_size=20, max_size=200), st.data())
def test_a_planted_query_wins_the_vote(noise, data):
    place, query = data.draw(st.integers(4, len(noise) - 4)), [20, 21, 22, 23, 24]
    text = [*noise[:place], *query, *noise[place:]]
    ballot = Ballot(np.array(query), np.arange(5), np.ones(5, int))
    assert vote(index_of(text), ballot, 1, len(text), NOTHING_BARRED, 1)[0].tolist() == [place]


def test_barred_ranges_give_way_before_the_cut():
    text = [0] * 5 + [1, 2] + [0] * 5 + [1, 2] + [0] * 5
    ballot = Ballot(np.array([1, 2]), np.arange(2), np.ones(2, int))
    assert vote(index_of(text), ballot, 1, len(text), NOTHING_BARRED, 1)[0].tolist() == [5]
    assert vote(index_of(text), ballot, 1, len(text), np.array([[0, 10]]), 1)[0].tolist() == [12]
