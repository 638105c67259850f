"""Embeddings: a unit vector for each frame, stored as a code of 8 bytes.

A codebook has the shape (8, 256, SIZE), and a code stands for the sum of the vectors that it picks.
"""

import numpy as np

from bovw.arrays import Array
from bovw.kernels import fast_kernel

SIZE = 48


def encode(embeddings: Array, codebook: Array) -> Array:
    """Each byte describes what the bytes before it have left over."""
    rest = np.pad(embeddings, ((0, len(embeddings) % 2), (0, 0)))
    codes = np.empty((len(rest), len(codebook)), np.uint8)
    for byte, vectors in enumerate(codebook):
        used = np.flatnonzero(vectors.any(axis=0))
        centres = np.ascontiguousarray(vectors[:, used[0] : used[-1] + 1].T)
        codes[:, byte] = _take_nearest(rest, centres, -0.5 * (centres**2).sum(axis=0), used[0])
    return codes[: len(embeddings)]


@fast_kernel
def _take_nearest(rest: Array, centres: Array, bias: Array, first: int) -> Array:
    """Frames go in pairs, as the centres take longer to load than to multiply. `rest` has an even length."""
    chosen, scores = np.empty(len(rest), np.uint8), np.empty((2, 256), np.float32)
    one, other = scores[0], scores[1]
    for pair in range(0, len(rest), 2):
        for centre in range(256):
            one[centre] = other[centre] = bias[centre]
        for axis in range(0, len(centres), 4):
            a, b, c, d = rest[pair, first + axis : first + axis + 4]
            e, f, g, h = rest[pair + 1, first + axis : first + axis + 4]
            for centre in range(256):
                p, q = centres[axis, centre], centres[axis + 1, centre]
                r, s = centres[axis + 2, centre], centres[axis + 3, centre]
                one[centre] += a * p + b * q + c * r + d * s
                other[centre] += e * p + f * q + g * r + h * s
        for frame in range(pair, pair + 2):
            # With the number in its lowest byte, the best score is a plain maximum, which vectorises.
            best, own = np.int32(-(2**31)), scores[frame - pair]
            for centre in range(256):
                best = max(best, np.int32(np.int32(own[centre] * np.float32(2**28)) & -256 | centre))
            chosen[frame] = best & 255
            for axis in range(len(centres)):
                rest[frame, first + axis] -= centres[axis, best & 255]
    return chosen


@fast_kernel
def decode(codes: Array, codebook: Array) -> Array:
    embeddings = np.empty((len(codes), SIZE), np.float32)
    for frame in range(len(codes)):
        a, b, c, d = codes[frame, 0], codes[frame, 1], codes[frame, 2], codes[frame, 3]
        e, f, g, h = codes[frame, 4], codes[frame, 5], codes[frame, 6], codes[frame, 7]
        square = np.float32(1e-12)
        for axis in range(SIZE):
            value = codebook[0, a, axis] + codebook[1, b, axis] + codebook[2, c, axis] + codebook[3, d, axis]
            value += codebook[4, e, axis] + codebook[5, f, axis] + codebook[6, g, axis] + codebook[7, h, axis]
            embeddings[frame, axis] = value
            square += value * value
        scale = np.float32(1) / np.sqrt(square)
        for axis in range(SIZE):
            embeddings[frame, axis] *= scale
    return embeddings
