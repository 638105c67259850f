"""Words come in bursts: a match is likelier in a book that holds more than its share of the confident ones."""

import numpy as np

from bovw.arrays import Array

_CHANCE_EXCESS = 10
"""A book may hold this many times its share by chance."""
_MOST_FACTOR = 100


def with_bursts(odds: Array, books: Array, shares: Array) -> Array:
    """Raise the logarithms of matches' odds. `shares` holds each one's book's share of the words searched.

    No match vouches for itself, and none becomes confident by its neighbours: the odds were calibrated in books
    that have the word.
    """
    sure, ordered = odds >= 0, np.sort(books[odds >= 0])
    in_book = ordered.searchsorted(books, "right") - ordered.searchsorted(books) - sure
    excess = in_book / (shares * (len(ordered) - sure + 0.5) + 1e-12)
    factors = np.minimum(excess / _CHANCE_EXCESS, _MOST_FACTOR)
    if not (rows := factors > 1).any():
        return odds
    raised = odds.copy()
    gained = odds[rows] + np.log(factors[rows])
    doubtful = -np.logaddexp(-gained, np.log1p(-1 / factors[rows]))
    raised[rows] = np.where(sure[rows], gained, np.minimum(doubtful, -1e-9))
    return raised
