import numpy as np

from bovw.arrays import unit
from bovw.index.vocabulary import branching_for, train_vocabulary


def one_by_one(function, jobs):
    return [function(job) for job in jobs]


def test_a_full_beam_finds_the_nearest_leaf():
    sample = unit(np.random.default_rng(0).normal(size=(2000, 12)))
    vocabulary = train_vocabulary(sample, np.asarray, 8, one_by_one)
    cosines = sample @ np.hstack(list(vocabulary.leaves))
    assert np.allclose(vocabulary.nearest(sample, 1, 8)[1][:, 0], cosines.max(axis=1), atol=1e-5)


def test_a_sample_smaller_than_the_tree_is_kept_as_it_is():
    sample = unit(np.random.default_rng(0).normal(size=(5, 12)))
    as_stored = (sample * sample.astype(np.float16)).sum(axis=1, keepdims=True)
    assert np.allclose(train_vocabulary(sample, np.asarray, 8, one_by_one).nearest(sample, 1, 1)[1], as_stored, 0, 1e-5)


def test_leaves_grow_with_the_library():
    assert [branching_for(words) ** 2 for words in (0, 5000, 10**6, 10**9)] == [64, 1024, 65536, 65536]
