import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bovw.search.bursts import with_bursts

MATCHES = st.lists(st.tuples(st.floats(-1e6, 50), st.integers(0, 3)), max_size=30)


@given(MATCHES, st.floats(0, 1))
def test_no_match_loses_or_becomes_confident_or_passes_a_better_one_of_its_book(matches, share):
    odds, books = np.reshape(sorted(matches), (-1, 2)).T
    raised = with_bursts(odds, books.astype(int), np.full(len(odds), share))
    assert (raised >= odds - 1e-9).all()
    assert ((raised >= 0) == (odds >= 0)).all()
    assert all((np.diff(raised[books == book]) >= -1e-9).all() for book in books)


def test_a_match_among_others_in_a_small_book_passes_a_better_one_that_stands_alone():
    raised = with_bursts(np.array([2.0, 1.0, 0.5, 0.4]), np.array([0, 1, 1, 1]), np.array([0.5, 0.01, 0.01, 0.01]))
    assert raised[0] == 2.0 < raised[1:].min()


def test_a_library_of_one_book_is_left_as_it_is():
    odds = np.array([2.0, 1.0, -1.0])
    assert with_bursts(odds, np.zeros(3, int), np.ones(3)).tolist() == odds.tolist()
