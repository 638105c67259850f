"""An inverted index from terms to positions."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, Arrays, Streamed
from bovw.kernels import kernel

RARITY_PRIOR = 50
"""Postings that are added to a sample, so that no term of a small one seems common."""


class Postings(NamedTuple):
    """The positions of `terms[i]` are `positions[starts[i]:starts[i + 1]]`. Only terms that occur are listed."""

    terms: Array
    starts: Array
    positions: Array

    @classmethod
    def of(cls, arrays: Arrays, table: str) -> Postings:
        return cls(arrays[f"{table}_terms"], arrays[f"{table}_starts"], arrays[f"{table}/position"])

    def named(self, table: str) -> Streamed:
        terms = (np.repeat(self.terms, counts) for counts in [np.diff(self.starts)])  # made only when it is written
        return {
            f"{table}/term": terms,
            f"{table}/position": self.positions,
            f"{table}_terms": self.terms,
            f"{table}_starts": self.starts,
        }


def invert(pieces: Iterable[tuple[Array, Array]]) -> Postings:
    """Each piece holds some terms and their positions."""
    packed = bytearray()
    for terms, positions in pieces:
        packed += np.column_stack([positions, terms]).astype("<i4").tobytes()
    pairs = np.frombuffer(packed, "<i4").reshape(-1, 2)
    pairs.view("<i8").ravel().sort()
    firsts = np.flatnonzero(np.append(True, pairs[1:, 1] != pairs[:-1, 1])[: len(pairs)])
    return Postings(pairs[firsts, 1], np.append(firsts, len(pairs)).astype(np.int32), pairs[:, 0].copy())


def rarity(terms: Array, term_count: int) -> Array:
    """Return each term's inverse frequency in a sample, as a logarithm."""
    return np.log((len(terms) + RARITY_PRIOR) / (np.bincount(terms, minlength=term_count) + 1)).astype(np.float32)


@kernel
def spans_of(postings: Postings, lows: Array, highs: Array) -> tuple[Array, Array]:
    """Return where the postings of each range of terms begin and end."""
    terms, starts, _ = postings
    firsts, ends = np.empty(len(lows), np.int64), np.empty(len(lows), np.int64)
    for number in range(len(lows)):
        low = high = count_below(terms, lows[number])
        while high < len(terms) and terms[high] < highs[number]:
            high += 1
        firsts[number], ends[number] = starts[low], starts[high]
    return firsts, ends


@kernel
def count_below(ordered: Array, value: int) -> int:
    low, size = 0, len(ordered)
    while size > 1:
        low += size // 2 if ordered[low + size // 2 - 1] < value else 0
        size -= size // 2
    return low + int(size > 0 and ordered[low] < value)
