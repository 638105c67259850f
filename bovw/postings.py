"""An inverted index from terms to positions, and voting in it for where a query lies."""

import threading
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, Arrays, Streamed
from bovw.kernels import kernel

_scratch = threading.local()


class Postings(NamedTuple):
    """The positions of `terms[i]` are `positions[starts[i]:starts[i + 1]]`. Only terms that occur are listed."""

    terms: Array
    starts: Array
    positions: Array

    @classmethod
    def of(cls, arrays: Arrays, table: str) -> Postings:
        return cls(arrays[f"{table}_terms"], arrays[f"{table}_starts"], arrays[f"{table}/position"])

    def named(self, table: str) -> Streamed:
        return {
            f"{table}/term": map(
                np.repeat, [self.terms], [np.diff(self.starts)], strict=False
            ),  # made only when it is written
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
    return np.log((len(terms) + 50) / (np.bincount(terms, minlength=term_count) + 1)).astype(np.float32)


def blank_tally(cells: int) -> Array:
    """Return this thread's zeros, which `vote` leaves as it found them: clearing them all would cost most."""
    if len(getattr(_scratch, "tally", ())) < cells + 6:
        _scratch.tally = np.zeros(cells + 6, np.int32)
    return np.asarray(_scratch.tally)


@kernel
def spans_of(terms: Array, starts: Array, lows: Array, highs: Array) -> tuple[Array, Array]:
    """Return where the postings of each range of terms begin and end."""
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


@kernel
def vote(
    terms: Array,
    starts: Array,
    positions: Array,
    ballot: Array,
    shift: int,
    books: Array,
    allowed: Array,
    count: int,
    tally: Array,
) -> Array:
    """Return rows of position, votes and book, for the `count` places with most votes. Ties go to the earlier.

    A ballot's four rows are `low`, `high`, `offset` and `weight`: each posting of the terms from `low` to below
    `high` gives `weight` votes to its position less `offset`. Of entries in a row with one offset, only the first
    to reach a cell counts. Votes are whole numbers, so they add up the same in any order.

    Positions are counted in cells of 2 ** `shift`, and `books` holds the bounds of the books.
    """
    firsts, ends = spans_of(terms, starts, ballot[0], ballot[1])
    touched, filled, voter = np.empty((ends - firsts).sum() + 1, np.int32), 0, 0
    # A cell holds its votes above its lowest byte, and in that byte the last voter.
    for entry in range(len(firsts)):
        offset, weight = ballot[2, entry], ballot[3, entry]
        if entry == 0 or offset != ballot[2, entry - 1]:
            voter = voter % 255 + 1
        for position in positions[firsts[entry] : ends[entry]]:
            cell = (min(max(position - offset, 0), books[-1] - 1) >> shift) + 2
            held = tally[cell]
            touched[filled] = cell
            filled += held == 0
            tally[cell] = held if held & 255 == voter else ((held >> 8) + weight) << 8 | voter
    keys = _best_peaks(tally, touched[:filled], shift, books, allowed, count)
    for cell in touched[:filled]:
        tally[cell] = 0
    rows = np.empty((len(keys), 3), np.int64)
    for row in range(len(keys)):
        place = ((~keys[row] & 0xFFFFFFFF) - 2) << shift
        rows[row, 0], rows[row, 1], rows[row, 2] = place, keys[row] >> 32, count_below(books, place + 1) - 1
    return rows


@kernel
def _best_peaks(tally: Array, cells: Array, shift: int, books: Array, allowed: Array, count: int) -> Array:
    """Count each cell with its neighbours, since a word is never stretched quite as the query is.

    Returns keys, in no order, with the votes above 32 bits and the inverted cell below.
    """
    heap = np.zeros(min(count, len(cells)) + 1, np.int64)
    size = len(heap) - 1
    for cell in cells:
        before, here, after = tally[cell - 1] >> 8, tally[cell] >> 8, tally[cell + 1] >> 8
        votes = 2 * before + 3 * here + 2 * after
        key = np.int64(votes) << 32 | ~np.int64(cell) & 0xFFFFFFFF
        if key <= heap[0]:
            continue
        if before and 2 * (tally[cell - 2] >> 8) + 3 * before + 2 * here >= votes:
            continue
        if after and 2 * here + 3 * after + 2 * (tally[cell + 2] >> 8) > votes:
            continue
        if not allowed[count_below(books, ((cell - 2) << shift) + 1) - 1]:
            continue
        place = 0
        while 2 * place + 1 < size:
            child = 2 * place + 1 + int(2 * place + 2 < size and heap[2 * place + 2] < heap[2 * place + 1])
            if heap[child] >= key:
                break
            heap[place], place = heap[child], child
        heap[place] = key
    return heap[heap > 0]
