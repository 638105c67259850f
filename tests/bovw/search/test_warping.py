import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bovw.arrays import unit
from bovw.recognition import embeddings
from bovw.recognition.encoder import Encoder
from bovw.search import warping
from storage.encoders import shipped_encoder

CODEBOOK = Encoder(shipped_encoder()).codebook


def plain_warp(query, frames):
    cost = 1 - query @ frames.T
    total = np.full((len(query) + 2, len(frames) + 2), np.inf)
    total[1, 1:] = 0
    for i in range(len(query)):
        for j in range(len(frames)):
            total[i + 2, j + 2] = min(
                total[i + 1, j + 1] + cost[i, j],
                total[i + 1, j] + (cost[i, j] + cost[i, j - 1]) / 2 + 0.04,
                total[i, j + 1] + cost[i, j] + cost[i - 1, j] + 0.04,
            )
    return total[-1, 2:] / len(query)


def warp(query, codes, separators=None):
    free = np.zeros(len(codes), np.float32)
    return warping.warp(
        query, codes, CODEBOOK, free, free, np.zeros(len(codes), bool) if separators is None else separators
    )


@given(st.integers(0, 1000), st.integers(1, 9), st.integers(10, 300))
def test_warp_agrees_with_the_plain_recurrence(seed, query_length, frames_length):
    rng = np.random.default_rng(seed)
    query, codes = unit(rng.normal(size=(query_length, 48))), rng.integers(256, size=(frames_length, 8), dtype=np.uint8)
    expected = plain_warp(query, embeddings.decode(codes, CODEBOOK))
    reached = np.isfinite(expected)
    assert np.allclose(warp(query, codes)[0][reached], expected[reached], atol=1e-4)


@given(st.integers(0, 280))
def test_a_copy_is_found_where_it_lies_unless_a_separator_cuts_it(first):
    codes = np.random.default_rng(0).integers(256, size=(300, 8), dtype=np.uint8)
    query = embeddings.decode(codes[first : first + 12], CODEBOOK)
    costs, starts = warp(query, codes)
    assert (costs.argmin(), starts[costs.argmin()]) == (first + 11, first)
    assert warp(query, codes, np.arange(300) == first + 6)[0].min() > 0.2
