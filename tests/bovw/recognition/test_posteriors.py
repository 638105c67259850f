import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bovw.recognition import posteriors
from bovw.recognition.alphabet import TOKENS


@given(st.integers(0, 1000))
def test_packing_keeps_the_likeliest_token(seed):
    logits = np.random.default_rng(seed).normal(size=(30, len(TOKENS))).astype(np.float32)
    winners = np.random.default_rng(seed).choice([0, 1, *range(3, len(TOKENS))], 30)
    logits[np.arange(30), winners] += 9
    assert posteriors.best_path(posteriors.pack(logits)[0])[0].tolist() == winners.tolist()
