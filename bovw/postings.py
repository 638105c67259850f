"""An inverted index from terms to positions, and voting in it for where a query lies."""

from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, kernel


class Postings(NamedTuple):
    """The positions of term `t` are `positions[starts[t]:starts[t + 1]]`, in order."""

    starts: Array
    positions: Array


class Ballot(NamedTuple):
    """Each posting of `terms[i]` gives `weights[i]` votes to its position less `offsets[i]`.

    Of terms in a row with one offset, only the first to reach a cell counts. Votes are whole numbers, so
    they add up the same in any order.
    """

    terms: Array
    offsets: Array
    weights: Array


def invert(terms: Array, positions: Array, term_count: int) -> Postings:
    """`positions` must be in order."""
    starts = np.concatenate([[0], np.cumsum(np.bincount(terms, minlength=term_count))]).astype(np.int32)
    return Postings(starts, _scatter(terms, positions, starts[:-1].copy()))


def rarity(terms: Array, term_count: int) -> Array:
    """Return each term's inverse frequency in a sample, as a logarithm."""
    return np.log((len(terms) + 50) / (np.bincount(terms, minlength=term_count) + 1)).astype(np.float32)


def vote(postings: Postings, ballot: Ballot, cell: int, length: int, barred: Array, count: int) -> tuple[Array, Array]:
    """Return the `count` positions with most votes, and their votes. Ties go to the earlier.

    Positions are counted in cells of `cell`, a power of two. `barred` holds ranges that get no votes.
    """
    shift = cell.bit_length() - 1
    tally = _tally(*postings, *ballot, shift, (length >> shift) + 3)
    for first, end in barred:
        tally[(first >> shift) + 1 : (end >> shift) + 1] = 0
    cells, votes = _peaks(tally)
    if len(votes) > count:
        enough = votes >= np.partition(votes, -count)[-count]
        cells, votes = cells[enough], votes[enough]
    best = np.argsort(-votes, kind="stable")[:count]
    return (cells[best] - 1) << shift, votes[best]


@kernel
def _scatter(terms: Array, positions: Array, cursors: Array) -> Array:
    ordered = np.empty(len(terms), np.int32)
    for number in range(len(terms)):
        ordered[cursors[terms[number]]] = positions[number]
        cursors[terms[number]] += 1
    return ordered


@kernel
def _tally(
    starts: Array, positions: Array, terms: Array, offsets: Array, weights: Array, shift: int, cells: int
) -> Array:
    """A cell holds its votes above its lowest byte, and in that byte the last voter."""
    tally, voter = np.zeros(cells, np.int32), 0
    for number in range(len(terms)):
        if number == 0 or offsets[number] != offsets[number - 1]:
            voter = voter % 255 + 1
        for position in positions[starts[terms[number]] : starts[terms[number] + 1]]:
            cell = ((position - offsets[number]) >> shift) + 1
            if 0 < cell < cells - 1 and tally[cell] & 255 != voter:
                tally[cell] = ((tally[cell] >> 8) + weights[number]) << 8 | voter
    return tally


@kernel
def _peaks(tally: Array) -> tuple[Array, Array]:
    """Count each cell with its neighbours, since a word is never stretched quite as the query is."""
    cells, votes = np.empty(len(tally) // 2 + 1, np.int64), np.empty(len(tally) // 2 + 1, np.int32)
    found, before, here = 0, 0, 0
    for cell in range(1, len(tally) - 1):
        after = 2 * (tally[cell - 1] >> 8) + 3 * (tally[cell] >> 8) + 2 * (tally[cell + 1] >> 8)
        if here > before and here >= after:
            cells[found], votes[found] = cell - 1, here
            found += 1
        before, here = here, after
    return cells[:found], votes[:found]
