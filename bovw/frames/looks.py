"""Looks: a unit vector for each frame, stored as a code of 8 bytes, and aligned by dynamic time warping.

A codebook has the shape (bytes, 256, size), and a code stands for the sum of the vectors that it picks.
"""

import numpy as np

from bovw.arrays import Array, fast_kernel, unit

_NEVER = 1e6
_WARP_COST = 0.04


def encode(looks: Array, codebook: Array) -> Array:
    """Each byte describes what the bytes before it have left over."""
    rest, codes = looks.copy(), np.empty((len(looks), len(codebook)), np.uint8)
    for byte, vectors in enumerate(codebook):
        used = np.flatnonzero(vectors.any(axis=0))
        centres = np.ascontiguousarray(vectors[:, used[0] : used[-1] + 1].T)
        codes[:, byte] = _take_nearest(rest, centres, -0.5 * (centres**2).sum(axis=0), used[0])
    return codes


@fast_kernel
def _take_nearest(rest: Array, centres: Array, bias: Array, first: int) -> Array:
    chosen, scores = np.empty(len(rest), np.uint8), np.empty(256, np.float32)
    for frame in range(len(rest)):
        look = rest[frame, first:]
        for centre in range(256):
            scores[centre] = bias[centre]
        for axis in range(0, len(centres), 4):
            a, b, c, d = look[axis], look[axis + 1], look[axis + 2], look[axis + 3]
            for centre in range(256):
                scores[centre] += (
                    a * centres[axis, centre] + b * centres[axis + 1, centre]
                    + c * centres[axis + 2, centre] + d * centres[axis + 3, centre]
                )  # fmt: skip
        # With the number in its lowest byte, the best score is a plain maximum, which vectorises.
        best = np.int32(-(2**31))
        for centre in range(256):
            best = max(best, np.int32(np.int32(scores[centre] * np.float32(2**28)) & -256 | centre))
        chosen[frame] = best & 255
        for axis in range(len(centres)):
            look[axis] -= centres[axis, best & 255]
    return chosen


@fast_kernel
def decode(codes: Array, codebook: Array) -> Array:
    looks = np.empty((len(codes), codebook.shape[2]), np.float32)
    for frame in range(len(codes)):
        _decode_one(codes[frame], codebook, looks[frame])
    return looks


@fast_kernel
def _decode_one(code: Array, codebook: Array, look: Array) -> None:
    look[:] = 0
    for byte in range(len(code)):
        vector = codebook[byte, code[byte]]
        for axis in range(len(look)):
            look[axis] += vector[axis]
    square = np.float32(1e-12)
    for axis in range(len(look)):
        square += look[axis] * look[axis]
    scale = np.float32(1) / np.sqrt(square)
    for axis in range(len(look)):
        look[axis] *= scale


@fast_kernel
def warp(
    query: Array, codes: Array, codebook: Array, opening: Array, closing: Array, walls: Array
) -> tuple[Array, Array]:
    """For each frame, return the mean cost of the best alignment that ends on it, and where that starts.

    Steps are (1, 1), (1, 2) and (2, 1), and each query frame pays once. `opening` and `closing` are the
    costs of starting and ending on each frame.
    """
    count, size = query.shape
    padded = (count + 15) // 16 * 16
    columns = np.zeros((size, padded), np.float32)
    columns[:, :count] = query.T
    costs, starts = np.full(len(codes), _NEVER, np.float32), np.zeros(len(codes), np.int32)
    # Row 1 is the state before the first query frame, and row 0 can never be reached.
    totals, origins = np.full((3, padded + 2), _NEVER, np.float32), np.zeros((3, padded + 2), np.int32)
    unlike, look = np.zeros((2, padded + 1), np.float32), np.empty(size, np.float32)
    for frame in range(len(codes)):
        if walls[frame]:
            totals[:] = _NEVER
            continue
        _decode_one(codes[frame], codebook, look)
        here, before = unlike[frame % 2], unlike[1 - frame % 2]
        _unlikeness(look, columns, here[1:])
        now, last, earlier = totals[frame % 3], totals[(frame + 2) % 3], totals[(frame + 1) % 3]
        now_from, last_from, earlier_from = (origins[frame % 3], origins[(frame + 2) % 3], origins[(frame + 1) % 3])
        last[1], last_from[1] = opening[frame], frame
        for row in range(padded):
            straight = last[row + 1] + here[row + 1]
            stretched = earlier[row + 1] + np.float32(0.5) * (here[row + 1] + before[row + 1]) + np.float32(_WARP_COST)
            squeezed = last[row] + here[row + 1] + here[row] + np.float32(_WARP_COST)
            origin = earlier_from[row + 1] if stretched < straight else last_from[row + 1]
            total = min(straight, stretched)
            now_from[row + 2] = last_from[row] if squeezed < total else origin
            now[row + 2] = min(total, squeezed)
        costs[frame], starts[frame] = (now[count + 1] + closing[frame]) / count, now_from[count + 1]
    return costs, starts


@fast_kernel
def _unlikeness(look: Array, columns: Array, costs: Array) -> None:
    costs[:] = 1
    for axis in range(0, len(look), 4):
        a, b, c, d = look[axis], look[axis + 1], look[axis + 2], look[axis + 3]
        for row in range(len(costs)):
            costs[row] -= (
                a * columns[axis, row]
                + b * columns[axis + 1, row]
                + c * columns[axis + 2, row]
                + d * columns[axis + 3, row]
            )


def blend(first: Array, others: list[Array], weights: list[float]) -> Array:
    """Average words frame by frame, each aligned to the first."""
    return unit(
        first + sum(weight * other[pair_frames(first, other)] for other, weight in zip(others, weights, strict=True))
    )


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
