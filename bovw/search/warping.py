"""Align embeddings by dynamic time warping. A frame's cost is 1 less its cosine with its partner."""

import numpy as np

from bovw.arrays import Array, unit
from bovw.kernels import fast_kernel
from bovw.recognition.embeddings import SIZE, decode

_RUN = 128
"""Frames that are worked on together, so that their tables stay in the processor's cache."""
_NEVER = np.float32(1e7)
_WARP_COST = np.float32(0.04)
"""For each step that stretches or squeezes."""


@fast_kernel
def warp(
    query: Array, codes: Array, codebook: Array, opening: Array, closing: Array, separators: Array
) -> tuple[Array, Array]:
    """For each frame, return the mean cost of the best alignment that ends on it, and where that starts.

    Steps are (1, 1), (1, 2) and (2, 1), and each query frame pays once. `opening` and `closing` are the
    costs of starting and ending on each frame.
    """
    count = len(query)
    costs, starts = np.empty(len(codes), np.float32), np.empty(len(codes), np.int32)
    # Row 1 is the state before the first query frame, and row 0 can't be reached. The first two columns
    # carry over from the run of frames before.
    totals, origins = np.full((count + 2, _RUN + 2), _NEVER, np.float32), np.zeros((count + 2, _RUN + 2), np.int32)
    unlike, embeddings = np.zeros((count + 2, _RUN + 2), np.float32), np.zeros((_RUN, SIZE), np.float32)
    blocked = np.zeros(_RUN, np.float32)
    for first in range(0, len(codes), _RUN):
        length = min(_RUN, len(codes) - first)
        decoded = decode(codes[first : first + length], codebook)
        for frame in range(length):
            blocked[frame] = _NEVER if separators[first + frame] else 1
            totals[1, frame + 1], origins[1, frame + 1] = opening[first + frame], first + frame
            for axis in range(SIZE):
                embeddings[frame, axis] = decoded[frame, axis]
        _unlikeness(query, embeddings, blocked, unlike)
        for row in range(2, count + 2):
            _advance(
                totals[row],
                origins[row],
                totals[row - 1],
                origins[row - 1],
                totals[row - 2],
                origins[row - 2],
                unlike[row],
                unlike[row - 1],
            )
        for frame in range(length):
            costs[first + frame] = (totals[-1, frame + 2] + closing[first + frame]) / count
            starts[first + frame] = origins[-1, frame + 2]
        for row in range(count + 2):
            for column in range(2):
                totals[row, column], origins[row, column] = totals[row, _RUN + column], origins[row, _RUN + column]
                unlike[row, column] = unlike[row, _RUN + column]
    return costs, starts


@fast_kernel
def _advance(
    now: Array,
    now_from: Array,
    last: Array,
    last_from: Array,
    earlier: Array,
    earlier_from: Array,
    cost: Array,
    last_cost: Array,
) -> None:
    """Take one more query frame. No step stays within a row, so a row's cells can be worked out together."""
    for column in range(_RUN):
        here = cost[column + 2]
        straight = last[column + 1] + here
        stretched = last[column] + np.float32(0.5) * (here + cost[column + 1]) + _WARP_COST
        squeezed = earlier[column + 1] + here + last_cost[column + 2] + _WARP_COST
        from_straight, from_stretched, from_squeezed = (
            last_from[column + 1],
            last_from[column],
            earlier_from[column + 1],
        )
        origin, total = from_stretched if stretched < straight else from_straight, min(straight, stretched)
        now_from[column + 2], now[column + 2] = from_squeezed if squeezed < total else origin, min(total, squeezed)


@fast_kernel
def _unlikeness(query: Array, embeddings: Array, bases: Array, costs: Array) -> None:
    """Take cosines from `bases`. BLAS would round by a frame's place in the batch, and so by the shards' layout."""
    for row in range(len(query)):
        for frame in range(0, _RUN, 4):
            a = b = c = d = np.float32(0)
            for axis in range(SIZE):
                value = query[row, axis]
                a, b = a + value * embeddings[frame, axis], b + value * embeddings[frame + 1, axis]
                c, d = c + value * embeddings[frame + 2, axis], d + value * embeddings[frame + 3, axis]
            costs[row + 2, frame + 2], costs[row + 2, frame + 3] = bases[frame] - a, bases[frame + 1] - b
            costs[row + 2, frame + 4], costs[row + 2, frame + 5] = bases[frame + 2] - c, bases[frame + 3] - d


def blend(words: list[Array], weights: list[float]) -> Array:
    """Average words frame by frame, each aligned to the first."""
    aligned = [words[0], *(word[pair_frames(words[0], word)] for word in words[1:])]
    return unit((np.array(aligned) * np.array(weights, np.float32)[:, None, None]).sum(axis=0))


@fast_kernel
def pair_frames(first: Array, second: Array) -> Array:
    """Align two words from end to end, and return for each frame of the first its partner in the second."""
    totals = np.full((len(first) + 1, len(second) + 1), _NEVER, np.float32)
    totals[0, 0] = 0
    for row in range(len(first)):
        for column in range(len(second)):
            cost = np.float32(1)
            for axis in range(first.shape[1]):
                cost -= first[row, axis] * second[column, axis]
            sideways = min(totals[row, column + 1], totals[row + 1, column]) + _WARP_COST
            totals[row + 1, column + 1] = cost + min(totals[row, column], sideways)
    partners, row, column = np.zeros(len(first), np.int64), len(first), len(second)
    while row and column:
        partners[row - 1] = column - 1
        up, left = totals[row - 1, column] + _WARP_COST, totals[row, column - 1] + _WARP_COST
        both = totals[row - 1, column - 1] <= min(up, left)
        row, column = row - int(both or up <= left), column - int(both or up > left)
    return partners
