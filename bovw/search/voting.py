"""Find candidates in one shard: each posting of a query's terms votes for where the query would lie."""

import threading
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array
from bovw.index.postings import Postings, count_below, spans_of
from bovw.kernels import kernel

_scratch = threading.local()


class WeightedTerms(NamedTuple):
    """Each posting of the terms from `low` to below `high` gives `weight` votes to its position less `offset`.

    Of rows that follow each other with one offset, only the first to reach a cell counts. Votes are whole
    numbers, so they add up the same in any order.
    """

    lows: Array
    highs: Array
    offsets: Array
    weights: Array


def blank_tally(cells: int) -> Array:
    """Return this thread's zeros, which `vote` leaves as it found them: clearing them all would cost most."""
    if len(getattr(_scratch, "tally", ())) < cells + 6:
        _scratch.tally = np.zeros(cells + 6, np.int32)
    return np.asarray(_scratch.tally)


@kernel
def vote(
    postings: Postings, terms: WeightedTerms, shift: int, books: Array, allowed: Array, count: int, tally: Array
) -> tuple[Array, Array, Array]:
    """Return the position, votes and book of the `count` places with most votes. Ties go to the earlier.

    Positions are counted in cells of 2 ** `shift`, and `books` holds the bounds of the books.
    """
    positions, (lows, highs, offsets, weights) = postings.positions, terms
    firsts, ends = spans_of(postings, lows, highs)
    touched, filled, voter = np.empty((ends - firsts).sum() + 1, np.int32), 0, 0
    # A cell holds its votes above its lowest byte, and in that byte the last voter.
    for entry in range(len(firsts)):
        offset, weight = offsets[entry], weights[entry]
        if entry == 0 or offset != offsets[entry - 1]:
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
    places, owners = ((~keys & 0xFFFFFFFF) - 2) << shift, np.empty(len(keys), np.int64)
    for row, place in enumerate(places):
        owners[row] = count_below(books, place + 1) - 1
    return places, keys >> 32, owners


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
