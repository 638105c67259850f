import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bovw.index.postings import invert, spans_of


def index_of(text):
    return invert(zip(np.array_split(text, 3), np.array_split(np.arange(len(text)), 3), strict=True))


@given(st.lists(st.integers(0, 29), max_size=80))
def test_postings_list_each_terms_positions_in_order(text):
    postings = index_of(text)
    for term, (first, end) in enumerate(zip(*spans_of(postings, np.arange(30), np.arange(1, 31)), strict=True)):
        assert postings.positions[first:end].tolist() == [n for n, t in enumerate(text) if t == term]
