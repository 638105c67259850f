"""Find a page's lines: where each runs, how large it is, and which ink is its own."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from bovw.arrays import Array
from bovw.geometry import FIRM_INK
from bovw.kernels import kernel
from bovw.layout.ink import LINE_SCALE, Ink, line_scale
from bovw.layout.ridges import trace_lines

_FREE, _SHARED = -1, -2
_SPLIT_SHARE = 0.7
"""A ridge that shares so much of its ink with another is part of a large line."""
_MOST_SCALES = 12
"""The largest line, against the page's."""
_LEAST_SPREAD, _LEAST_MASS = 0.2, 0.35
"""Of a line, in line scales and in square line scales of full ink."""
_LEAST_DOUBT, _SHORT_DOUBT = 0.05, 0.6
"""Of the logarithm of a line's size: for any line, and the more for a line of one scale's length."""
_MOST_PEERS = 500
_CORE, _BODY, _REACH = 0.35, 2, 3.2
"""In scales from a line's middle: it owns blobs that touch the core, and shares loose ink in the body."""


@dataclass(frozen=True)
class Line:
    """`path` holds points (x, y) along the middle of the ink, and `spread` is the ink's deviation from it."""

    path: Array
    spread: float
    number: int = 0


class Blobs(NamedTuple):
    labels: Array
    """An image that numbers the connected blobs of ink."""
    owners: Array
    """For each blob, the number of the one line that it belongs to, or less than 0."""


def find_lines(ink: Ink) -> tuple[list[Line], Blobs]:
    """Return the lines in reading order."""
    count, blobs = cv2.connectedComponents((ink.pixels > FIRM_INK).astype(np.uint8))
    paths = trace_lines(ink.pixels, ink.skew, LINE_SCALE)
    scales = [LINE_SCALE] * len(paths)
    owners, moments = _measure(ink.pixels, blobs, count, paths, scales)
    # Letters much larger than the page's have a ridge along the top and another along the foot.
    mass, _, _, shared = moments.T
    split = shared > _SPLIT_SHARE * mass
    if split.sum() > 1:
        large = _ink_on(ink.pixels, blobs, count, [path for path, cut in zip(paths, split, strict=True) if cut])
        scale = float(np.clip(line_scale(large[::3, ::3], ink.skew) * 3, LINE_SCALE, _MOST_SCALES * LINE_SCALE))
        again = trace_lines(large, ink.skew, scale)
        paths = [path for path, cut in zip(paths, split, strict=True) if not cut] + again
        scales = [LINE_SCALE] * (len(paths) - len(again)) + [scale] * len(again)
        owners, moments = _measure(ink.pixels, blobs, count, paths, scales)
    lines, own = _lines_with_ink(paths, Blobs(blobs, owners), moments)
    return in_reading_order(lines, ink.skew) if lines else [], own


def lines_along(ink: Ink, paths: list[Array]) -> tuple[list[Line], Blobs]:
    """Return the lines that run along known paths, each numbered as its path."""
    count, blobs = cv2.connectedComponents((ink.pixels > FIRM_INK).astype(np.uint8))
    owners, moments = _measure(ink.pixels, blobs, count, paths, [LINE_SCALE] * len(paths))
    return _lines_with_ink(paths, Blobs(blobs, owners), moments)


def _lines_with_ink(paths: list[Array], blobs: Blobs, moments: Array) -> tuple[list[Line], Blobs]:
    mass, offset, spread, _ = moments.T
    kept = np.flatnonzero((spread > _LEAST_SPREAD * LINE_SCALE) & (mass > 255 * _LEAST_MASS * LINE_SCALE**2))
    if not len(kept):
        return [], blobs
    spreads = _settle(spread[kept], np.array([np.ptp(paths[number][:, 0]) for number in kept]))
    lines = [
        Line(paths[number] + np.array([0, offset[number]]), float(size), int(number))
        for number, size in zip(kept, spreads, strict=True)
    ]
    return lines, Blobs(blobs.labels, np.where(np.isin(blobs.owners, kept), blobs.owners, _FREE))


def in_reading_order(lines: list[Line], skew: float) -> list[Line]:
    """Cut the page into columns where a gap runs down all of it, else into blocks at its widest level gap."""
    turn = np.array([[np.cos(skew), -np.sin(skew)], [np.sin(skew), np.cos(skew)]])
    level = [line.path @ turn for line in lines]
    left, right, row = np.array([(path[0, 0], path[-1, 0], path[:, 1].mean()) for path in level]).T
    inset = np.minimum(LINE_SCALE, (right - left) / 3)
    left, right = left + inset, right - inset
    ordered, groups = [], [np.arange(len(lines))]
    while groups:
        group = groups.pop()
        group = group[np.argsort(left[group], kind="stable")]
        columns = np.flatnonzero(left[group][1:] > np.maximum.accumulate(right[group])[:-1])
        if len(group) == 1:
            ordered.append(lines[group[0]])
        elif len(columns):
            groups += np.split(group, columns + 1)[::-1]
        else:
            group = group[np.argsort(row[group], kind="stable")]
            groups += np.split(group, [int(np.diff(row[group]).argmax()) + 1])[::-1]
    return ordered


def _settle(spreads: Array, lengths: Array) -> Array:
    """Draw each line's size towards that of similar lines, a short one's the most: its letters may mislead."""
    doubt = _LEAST_DOUBT + _SHORT_DOUBT / np.sqrt(lengths / LINE_SCALE)
    sizes = np.log(spreads)
    peers = slice(None, None, len(sizes) // _MOST_PEERS + 1)
    weights = lengths[peers] * np.exp(-0.5 * ((sizes[:, None] - sizes[peers]) / doubt[:, None]) ** 2)
    return np.asarray(np.exp((weights @ sizes[peers] + 1e-6 * sizes) / (weights.sum(axis=1) + 1e-6)))


def _trace_points(paths: list[Array]) -> Array:
    """Return rows of x, y and line for every other column of pixels along the paths."""
    points = [np.zeros((0, 3))]
    for number, path in enumerate(paths):
        x = np.arange(path[0, 0], path[-1, 0], 2)
        points.append(np.column_stack([x, np.interp(x, *path.T), np.full(len(x), number)]))
    return np.vstack(points)


def _ink_on(ink: Array, blobs: Array, count: int, paths: list[Array]) -> Array:
    return _only(ink, blobs, _owners(blobs, count, _trace_points(paths), np.full(len(paths), LINE_SCALE)) != _FREE)


@kernel
def _only(ink: Array, blobs: Array, wanted: Array) -> Array:
    kept = np.zeros_like(ink)
    for row in range(ink.shape[0]):
        for column in range(ink.shape[1]):
            kept[row, column] = ink[row, column] if wanted[blobs[row, column]] else 0
    return kept


def _measure(ink: Array, blobs: Array, count: int, paths: list[Array], scales: list[float]) -> tuple[Array, Array]:
    points, sizes = _trace_points(paths), np.array(scales, float)
    owners = _owners(blobs, count, points, sizes)
    return owners, _moments(ink, blobs, owners, points, sizes)


@kernel
def _owners(blobs: Array, count: int, points: Array, scales: Array) -> Array:
    """For each blob, the one line whose middle it touches."""
    owners = np.full(count, _FREE)
    for x, y, line in points:
        reach = _CORE * scales[int(line)]
        if 0 <= x < blobs.shape[1]:
            for row in range(max(0, int(y - reach)), min(len(blobs), int(y + reach) + 1)):
                blob = blobs[row, int(x)]
                if blob and owners[blob] != line:
                    owners[blob] = int(line) if owners[blob] == _FREE else _SHARED
    return owners


@kernel
def _moments(ink: Array, blobs: Array, owners: Array, points: Array, scales: Array) -> Array:
    """For each line: its ink, that ink's mean and deviation from the path, and how much of it is shared."""
    sums = np.zeros((len(scales), 4))
    for x, y, number in points:
        line = int(number)
        scale = scales[line]
        if not 0 <= x < blobs.shape[1]:
            continue
        for row in range(max(0, int(y - _REACH * scale)), min(len(blobs), int(y + _REACH * scale))):
            blob, depth = blobs[row, int(x)], row - y
            owner = owners[blob]
            if blob and (owner == line or (owner < 0 and abs(depth) < _BODY * scale)):
                value = 2.0 * ink[row, int(x)]
                sums[line, 0] += value
                sums[line, 1] += value * depth
                sums[line, 2] += value * depth * depth
                sums[line, 3] += value * (owner == _SHARED)
    sums[:, 1] /= sums[:, 0] + 1e-9
    sums[:, 2] = np.sqrt(np.maximum(sums[:, 2] / (sums[:, 0] + 1e-9) - sums[:, 1] ** 2, 0))
    return sums
