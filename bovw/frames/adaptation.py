"""Adapt looks to a collection without labels: play down the ways in which copies of one word differ."""

import numpy as np

from bovw.arrays import Array, unit
from bovw.frames.looks import pair_frames

MOST_WORDS = 3000
_PARTS = 6
_LEAST_PAIRS = 100
_CAUTION = 1.0
"""How much of the plain metric stays, against the mean variance of the differences."""


def fit_adaptation(words: list[Array], size: int) -> Array:
    """Return a square matrix to multiply looks by, given the looks of some words."""
    words = [word for word in words if len(word) >= _PARTS + 2][:MOST_WORDS]
    if len(words) < 2 * _LEAST_PAIRS:
        return np.eye(size, dtype=np.float32)
    outlines = unit(
        np.stack([np.add.reduceat(word, np.arange(_PARTS) * len(word) // _PARTS).ravel() for word in words])
    )
    likeness = outlines @ outlines.T
    np.fill_diagonal(likeness, -1)
    pairs = [(words[number], words[other]) for number, other in enumerate(likeness.argmax(axis=1))]
    differences = sorted((a - b[pair_frames(a, b)] for a, b in pairs), key=lambda rows: float((rows**2).mean()))
    noise = np.vstack(differences[: len(differences) // 2])
    variances, axes = np.linalg.eigh(noise.T @ noise / len(noise))
    gains = (variances + _CAUTION * variances.mean() + 1e-9) ** -0.5
    return np.asarray(axes * (gains / gains.mean()) @ axes.T, np.float32)
