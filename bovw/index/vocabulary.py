"""A vocabulary of visual words: a two-level tree of MiniBatchKMeans nodes over unit vectors."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bovw.arrays import Array, Arrays
from bovw.kernels import fast_kernel

ParallelMap = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]
"""Like `map`, but free to run its calls side by side."""
Decode = Callable[[Array], Array]
"""From codes to their vectors, which are too large to hold all at once."""

_CHUNK = 1 << 15
_WORTH_SPREADING = 400_000
"""Fewer samples are clustered sooner than another worker can import scikit-learn."""
_MOST_BRANCHES = 256
SAMPLES_A_LEAF = 20
_SAMPLES_A_BRANCH = 200
_BOOK_WORDS, _BOOK_BRANCHES, _GROWTH = 5000, 32, 0.39
"""One book has so many branches, and they grow as this power of the words."""
_LANES = 8
"""Centres are compared so many at a time."""


class Vocabulary(NamedTuple):
    branches: Array
    """(size, branches): centres are columns, so that one pass compares a vector with all of them."""
    leaves: Array
    """(branches, size, leaves of a branch)."""

    @classmethod
    def of(cls, arrays: Arrays) -> Vocabulary:
        return cls(np.array(arrays["branches"]), arrays["leaves"].astype(np.float32))

    def named(self) -> Arrays:
        return {"branches": self.branches, "leaves": self.leaves.astype(np.float16)}

    def __len__(self) -> int:
        return int(self.leaves.shape[0] * self.leaves.shape[2])

    def nearest(self, vectors: Array, count: int, beam: int) -> tuple[Array, Array]:
        """Return each vector's `count` nearest leaves under its `beam` nearest branches, and their cosines."""
        return _descend(vectors, self.branches, self.leaves, count, min(beam, len(self.leaves)))

    def leaves_of(self, codes: Array, decode: Decode, beam: int = 1) -> Array:
        chunks = np.array_split(codes, len(codes) // _CHUNK + 1)
        return np.concatenate([self.nearest(decode(chunk), 1, beam)[0][:, 0] for chunk in chunks])


def branching_for(words: int) -> int:
    """Return the tree's width: about 1,000 leaves for 5,000 words, and 65,536 for a million."""
    branches = _BOOK_BRANCHES * (words / _BOOK_WORDS) ** _GROWTH
    return int(np.clip(round(branches / _LANES) * _LANES, _LANES, _MOST_BRANCHES))


def train_vocabulary(sample: Array, decode: Decode, branching: int, spread: ParallelMap) -> Vocabulary:
    root = _cluster(decode(sample[:: max(1, len(sample) // (_SAMPLES_A_BRANCH * branching))].copy()), branching)
    nearest = Vocabulary(root, np.zeros((branching, len(root), 1), np.float32)).leaves_of(sample, decode)
    parts, train = ((root[:, n], sample[nearest == n]) for n in range(branching)), partial(_branch, decode, branching)
    trained = spread(train, parts) if len(sample) > _WORTH_SPREADING else list(map(train, parts))
    return Vocabulary(root, np.stack(trained, dtype=np.float32))


def _branch(decode: Decode, count: int, part: tuple[Array, Array]) -> Array:
    """A branch that no sample chose still needs leaves, so each starts with its own centre."""
    centre, codes = part
    return _cluster(np.vstack([centre, decode(codes)]), count).astype(np.float16)  # as it is stored


def _cluster(vectors: Array, count: int) -> Array:
    from sklearn.cluster import MiniBatchKMeans  # a search should not pay for this import

    if len(vectors) <= count:
        centres = np.zeros((count, vectors.shape[1]), np.float32)
        centres[: len(vectors)] = vectors
    else:
        means = MiniBatchKMeans(count, init="random", n_init=1, max_iter=4, compute_labels=False, random_state=0)
        centres = means.fit(vectors).cluster_centers_
    return np.ascontiguousarray((centres / (np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9)).T, np.float32)


@fast_kernel
def _descend(vectors: Array, branches: Array, leaves: Array, count: int, beam: int) -> tuple[Array, Array]:
    width = leaves.shape[2]
    words, cosines = np.zeros((len(vectors), count), np.int32), np.zeros((len(vectors), count), np.float32)
    to_branches, to_leaves = np.empty(branches.shape[1], np.float32), np.empty(beam * width, np.float32)
    chosen = np.empty(beam, np.int32)
    for number in range(len(vectors)):
        _compare(vectors[number], branches, to_branches)
        for rank in range(beam):
            chosen[rank] = np.argmax(to_branches)
            to_branches[chosen[rank]] = -2
            _compare(vectors[number], leaves[chosen[rank]], to_leaves[rank * width : (rank + 1) * width])
        for rank in range(count):
            best = np.argmax(to_leaves)
            words[number, rank], cosines[number, rank] = (chosen[best // width] * width + best % width, to_leaves[best])
            to_leaves[best] = -2
    return words, cosines


@fast_kernel
def _compare(vector: Array, centres: Array, cosines: Array) -> None:
    cosines[:] = 0
    for axis in range(len(vector)):
        value, row = vector[axis], centres[axis]
        for centre in range(len(cosines)):
            cosines[centre] += value * row[centre]
