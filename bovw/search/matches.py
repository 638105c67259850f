"""The tables that pass between shards and the coordinator."""

from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, take

_CERTAIN = 50
"""The logarithm of the odds of a match that the reader has marked right."""
_MOST_EXPONENT = 700
"""Beyond it, a float overflows."""


class Candidates(NamedTuple):
    """A shard's places with most votes. What a place means is the method's own affair."""

    places: Array
    votes: Array
    books: Array
    """Rows in the shard."""


NO_CANDIDATES = Candidates(*np.zeros((3, 0), np.int64))


class Matches(NamedTuple):
    """Scored places in all shards."""

    shards: Array
    ranks: Array
    """Of each one's book, in the library's order."""
    pages: Array
    """Rows in the shard."""
    positions: Array
    """They order the matches of a book."""
    extents: Array
    """Rows of first and end frame. The published methods have x, y, width and height."""
    odds: Array
    """The logarithm of the odds that each is right."""

    def ranked(self) -> Matches:
        """Best first. Ties go by book, then by position."""
        return take(self, np.lexsort((self.positions, self.ranks, -self.odds)))

    def judged(self, right: list[Array], wrong: list[Array]) -> Matches:
        """Put first the matches that any mask of `right` picks, and drop those of `wrong`."""
        odds = self.odds.copy()
        for masks, certainty in ((right, _CERTAIN), (wrong, -np.inf)):
            for mask in masks:
                odds[mask] = certainty
        return take(self._replace(odds=odds), np.isfinite(odds)).ranked()

    def first(self, count: int) -> Matches:
        return take(self, slice(count))

    @property
    def chances(self) -> Array:
        return np.asarray(1 / (1 + np.exp(np.minimum(-self.odds, _MOST_EXPONENT))))

    @property
    def confident(self) -> int:
        return int(np.count_nonzero(self.odds >= 0))


class Scored(NamedTuple):
    """The ranked matches among the candidates down to some depth, and whether there were more candidates."""

    matches: Matches
    was_cut: bool
