"""Trace lines of text as the ridges of blurred ink."""

import cv2
import numpy as np

from bovw.arrays import Array, places_of
from bovw.layout.ink import level_map, without_rules

_ROWS_A_SCALE, _COLUMNS_A_SCALE = 3, 2
_BRIDGE = 9 * _COLUMNS_A_SCALE
"""The widest gap within a line, in cells."""
_BEND = 7 * _COLUMNS_A_SCALE
_FAINT_INK, _RULE_SCALES = 70, 6
"""Fainter ink makes no ridge, and nor does a level stroke of so many scales."""
_BLANK_CELL, _INKED_CELL, _FULL_CELL = 12, 25, 40
"""Mean ink, of 255."""
_GUTTER_SCALES, _BESIDE_SCALES, _LEAST_BESIDE = 36, 12, 0.085
"""A gutter is so high, and within so wide a band this share of the cells are full."""
_BLUR_ALONG, _BLUR_ACROSS, _BLUR_AROUND = 2.2, 0.62, 1.3
"""In scales. A ridge is what the first two leave, less the third."""
_LEAST_RELIEF, _LEAST_PEAK = 0.16, 0.25
"""Of a typical ridge's height: all along a line, and somewhere on it."""
_END_CELLS, _MOST_STEP, _STEP_COST = 8, 1.5, 3
"""A piece's end is so many cells. The next may lie so many scales higher, and a row costs so many columns."""
_LEVEL_PRIOR = 20000
"""In square cells. It keeps lines of up to about 30 scales nearly level."""


def trace_lines(ink: Array, skew: float, scale: float) -> list[Array]:
    """Return the middle of each line as points (x, y) in the pixels of `ink`, left to right."""
    to_cells, size = level_map(ink.shape, skew, (_COLUMNS_A_SCALE / scale, _ROWS_A_SCALE / scale))
    firm = without_rules(cv2.threshold(ink, _FAINT_INK, 255, cv2.THRESH_TOZERO)[1], round(_RULE_SCALES * scale) | 1)
    cell = (round(scale / _COLUMNS_A_SCALE) | 1, round(scale / _ROWS_A_SCALE) | 1)
    cells = cv2.warpAffine(cv2.blur(firm, cell), to_cells, size).astype(np.float32)
    gutters = _gutters(cells)
    pieces = _ridge_pieces(cells, gutters)
    to_pixels = cv2.invertAffineTransform(to_cells)
    paths = (_smooth(line) for line in _join(pieces, gutters))
    return [path @ to_pixels[:, :2].T + to_pixels[:, 2] for path in paths]


def _gutters(cells: Array) -> Array:
    """Mark blank channels that are several lines tall: no line crosses one."""
    blank = (cells < _BLANK_CELL).astype(np.uint8)
    channel = np.ones((_GUTTER_SCALES * _ROWS_A_SCALE + 1, 3), np.uint8)
    channels = cv2.morphologyEx(blank, cv2.MORPH_OPEN, channel, borderValue=(0,)) > 0
    # In a heading, with nothing above or below, every space would be such a channel.
    beside = cv2.blur((cells > _FULL_CELL).astype(np.float32), (_BESIDE_SCALES * _COLUMNS_A_SCALE, len(channel)))
    # The first and last lines of a column have little beside them too, so a gutter runs on past them.
    return np.asarray((cv2.dilate((channels & (beside > _LEAST_BESIDE)).view(np.uint8), channel[:, :1]) > 0) & channels)


def _ridge_pieces(cells: Array, gutters: Array) -> list[Array]:
    along = cv2.GaussianBlur(cells, (0, 0), sigmaX=_BLUR_ALONG * _COLUMNS_A_SCALE, sigmaY=_BLUR_ACROSS * _ROWS_A_SCALE)
    relief = along - cv2.GaussianBlur(along, (1, 0), sigmaX=0, sigmaY=_BLUR_AROUND * _ROWS_A_SCALE)
    crest = relief >= cv2.dilate(relief, np.ones((2 * _ROWS_A_SCALE + 3, 1), np.uint8))
    heights = relief[crest & (relief > 1)]
    if not len(heights):
        return []
    typical = float((heights**2).sum() / heights.sum())
    near_ink = cv2.dilate(cells, np.ones((_ROWS_A_SCALE + 2, 3), np.uint8)) > _INKED_CELL
    crest &= (relief > _LEAST_RELIEF * typical) & near_ink & ~gutters
    labels = cv2.connectedComponents(crest.astype(np.uint8))[1]
    columns, rows = places_of(crest.T)
    order = np.argsort(labels[rows, columns], kind="stable")
    points = np.column_stack([columns, rows, relief[rows, columns] / typical])[order]
    return np.split(points, np.flatnonzero(np.diff(labels[rows, columns][order])) + 1) if len(order) else []


def _join(pieces: list[Array], gutters: Array) -> list[Array]:
    """Chain pieces end to start, nearest first, and drop chains too faint to be text."""
    if not pieces:
        return []
    sizes, points = np.array([len(piece) for piece in pieces]), np.vstack(pieces)
    stops, sums, reach = np.cumsum(sizes), np.cumsum(np.append(0, points[:, 1])), np.minimum(sizes, _END_CELLS)
    firsts = stops - sizes
    starts = np.column_stack([points[firsts, 0], (sums[firsts + reach] - sums[firsts]) / reach])
    ends = np.column_stack([points[stops - 1, 0], (sums[stops] - sums[stops - reach]) / reach])
    by_row = np.argsort(starts[:, 1])
    bands = np.searchsorted(
        starts[by_row, 1], ends[:, 1:] + np.array([-_MOST_STEP, _MOST_STEP]) * _ROWS_A_SCALE
    ).tolist()
    links, ordered = [], list(zip(by_row.tolist(), starts[by_row].tolist(), strict=True))
    for left, ((x, y), (low, high)) in enumerate(zip(ends.tolist(), bands, strict=True)):
        for right, (next_x, next_y) in ordered[low:high]:
            if x < next_x <= x + _BRIDGE and not gutters[int(y), int(x) : int(next_x)].any():
                links.append((next_x - x + _STEP_COST * abs(next_y - y), left, right))
    after: dict[int, int] = {}
    followers = set()
    for _, left, right in sorted(links):
        if left not in after and right not in followers:
            after[left] = right
            followers.add(right)
    lines = []
    for first in sorted(set(range(len(pieces))) - followers):
        chain = [first]
        while chain[-1] in after:
            chain.append(after[chain[-1]])
        line = np.vstack([pieces[number] for number in chain])
        if line[:, 2].max() > _LEAST_PEAK and len(line) > 2:
            lines.append(line)
    return lines


def _smooth(line: Array) -> Array:
    """Fit a straight line, then follow what is left of the ridge loosely."""
    x, y, weight = line.T
    first = int(x[0]) - 2
    columns = np.arange(first, int(x[-1]) + 3)
    middle_x, middle_y = np.average(x, weights=weight), np.average(y, weights=weight)
    slope = (weight * (x - middle_x) * (y - middle_y)).sum() / ((weight * (x - middle_x) ** 2).sum() + _LEVEL_PRIOR)
    rest = y - middle_y - slope * (x - middle_x)
    sums = [np.bincount(x.astype(int) - first, values, len(columns)) for values in (rest * weight, weight)]
    bend, support = cv2.GaussianBlur(np.array(sums), (8 * _BEND + 1, 1), _BEND, borderType=cv2.BORDER_CONSTANT)
    return np.column_stack([columns, middle_y + slope * (columns - middle_x) + bend / (support + 1e-6)])
