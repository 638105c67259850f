from itertools import groupby, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bovw.recognition.alphabet import BLANK, TOKENS
from training.alignment import align
from training.labels import IN_SEGMENT, Batch

FRAMES = 5
USED = [TOKENS.index(token) for token in BLANK + "ab"]


@given(st.text("ab", min_size=1, max_size=3), st.integers(0, 1000))
def test_targets_are_each_tokens_share_of_all_paths_that_spell_the_word(word, seed):
    posteriors = np.zeros((FRAMES, len(TOKENS)), np.float32)
    posteriors[:, USED] = np.random.default_rng(seed).dirichlet([3, 3, 3], FRAMES)
    shares = np.zeros(posteriors.shape)
    for path in product(USED, repeat=FRAMES):
        if "".join(TOKENS[token] for token, _ in groupby(path)).replace(BLANK, "") == word:
            shares[range(FRAMES), path] += posteriors[range(FRAMES), path].prod()
    labels = np.array([(TOKENS.index(letter), 0, 0, FRAMES) for letter in word])
    unused, segments = np.zeros(FRAMES, int), np.array([[0, FRAMES, 0, len(word)]])
    inked, gaps = np.ones(FRAMES, bool), np.full(FRAMES, IN_SEGMENT)
    targets = align(posteriors, Batch(unused, inked, gaps, unused, unused, unused, segments, labels, unused))
    assert np.allclose(targets.text[:, : len(TOKENS)], shares / shares[0].sum(), atol=1e-4)
    assert targets.surprises[0] == pytest.approx(-np.log(shares[0].sum()), abs=1e-3)
