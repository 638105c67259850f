"""Between boxes on a page and spans of frames on its tape."""

import itertools
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, Arrays, Box, runs
from bovw.frames.readings import INSIDE_WORD, blank_costs, gap_costs, with_costs
from bovw.kernels import kernel
from bovw.layout.strips import BLOCK
from bovw.postings import count_below

_INK_HEIGHT = 0.76
"""The share of a strip's height that a hit's box covers."""
_SURELY_INSIDE = 7.0


class Track(NamedTuple):
    """Where frames lie on their page: for each, its middle, the step to the next, and its strip."""

    points: Array
    steps: Array
    heights: Array
    strips: Array


class Ground(NamedTuple):
    """The stored map from a tape to its pages: a point for each block, and a row for each strip."""

    points: Array
    firsts: Array
    heights: Array
    across: Array
    down: Array

    @classmethod
    def of(cls, arrays: Arrays) -> Ground:
        return cls(arrays["points"], *(arrays[f"strips/{name}"] for name in ("first", "height", "step_x", "step_y")))


class Span(NamedTuple):
    """An open end is one that cuts into a word."""

    first: int
    end: int
    open_start: bool = False
    open_end: bool = False


def frames_under(box: Box, track: Track) -> tuple[int, int] | None:
    """Return the first and end frame of the strip that runs most nearly through the middle of a box."""
    x, y, width, height = map(float, box)
    first, end = _frames_under(x + width / 2, y + height / 2, width, height, *track)
    return (first, end) if end else None


@kernel
def _frames_under(
    x: float, y: float, width: float, height: float, points: Array, steps: Array, heights: Array, strips: Array
) -> tuple[int, int]:
    best, most, strip, first, merit = (0, 0), 0.0, -1, 0, 0.0
    for frame in range(len(points)):
        across, down = abs(points[frame, 0] - x), abs(points[frame, 1] - y)
        if across > width / 2 + heights[frame] / 5 or down > height / 2 + heights[frame] / 5:
            continue
        level, steep = abs(steps[frame, 0]), abs(steps[frame, 1])
        if across * level + down * steep <= (width * level + height * steep) / 2:
            if strips[frame] != strip:
                strip, first, merit = strips[frame], frame, 0.0
            merit += np.exp(-8 * ((across * steep + down * level) / (width * steep + height * level + 1e-9)) ** 2)
            if merit > most:
                best, most = (first, frame + 1), merit
    return best


def snap(first: int, end: int, readings: Array, reach: int = 2) -> Span | None:
    """Trim marked frames to the words that were meant: a loose box takes in bits of the neighbours."""
    offset = max(0, first - 200)
    gaps = gap_costs(readings[offset : end + 200])
    words = runs(gaps > INSIDE_WORD) + offset
    shared = np.minimum(words[:, 1], end) - np.maximum(words[:, 0], first)
    meant = words[(shared > 0.55 * (words[:, 1] - words[:, 0])) | (shared > 0.35 * (end - first))]
    if not len(meant):
        return None
    start, stop = int(meant[0, 0]), int(meant[-1, 1])
    start, stop = start if start >= first - reach else first, stop if stop <= end + reach else end

    def cuts_in(edge: int) -> bool:
        return bool(gaps[max(0, edge - offset - 3) : edge - offset + 3].min() > _SURELY_INSIDE)

    return Span(start, stop, cuts_in(start), cuts_in(stop))


def fix_word_ends(readings: Array, boxes: list[Box], track: Track) -> Array:
    """Make each of the user's boxes one word of the readings. Return its first and end frame, or zeros."""
    spans = np.zeros((len(boxes), 2), np.int32)
    for number, box in enumerate(boxes):
        if marked := frames_under(box, track):
            spans[number] = (snap(*marked, readings) or marked)[:2]
    order = [number for number in np.argsort(spans.sum(axis=1), kind="stable") if spans[number, 1]]
    gaps = gap_costs(readings)
    for left, right in itertools.pairwise(order):
        low, high = max(spans[right, 0] - 1, spans[left, 0] + 1), min(spans[left, 1] + 1, spans[right, 1] - 1)
        if spans[left, 1] >= spans[right, 0] and low < high:
            spans[left, 1] = low + gaps[low:high].argmin()
            spans[right, 0] = spans[left, 1] + 1
    for first, end in spans[order]:
        inside = readings[first:end]
        inside[:] = with_costs(inside, 99, np.minimum(blank_costs(inside), gaps[first:end]))
    edges = np.clip(spans[order] - (1, 0), 0, len(readings) - 1).ravel()
    readings[edges] = with_costs(readings[edges], 0, np.maximum(blank_costs(readings[edges]), 3))
    return spans


def track_of(first: int, end: int, readings: Array, ground: Ground) -> Track:
    """Return the track of a page's frames, up to the walls that end it."""
    return Track(*_track_of(first, end, readings, *ground))


@kernel
def _track_of(
    first: int, end: int, readings: Array, points: Array, firsts: Array, heights: Array, across: Array, down: Array
) -> tuple[Array, Array, Array, Array]:
    while end > first and readings[end - 1] == 0:
        end -= 1
    middles, steps = np.empty((end - first, 2)), np.empty((end - first, 2), np.float32)
    strips, strip = np.empty(end - first, np.int64), count_below(firsts, first + 1) - 1
    for row in range(end - first):
        strip += strip + 1 < len(firsts) and firsts[strip + 1] <= first + row
        strips[row], steps[row, 0], steps[row, 1] = strip, across[strip], down[strip]
        for axis in range(2):
            middles[row, axis] = points[(first + row) // BLOCK, axis] + steps[row, axis] * ((first + row) % BLOCK)
    return middles, steps, heights[strips], strips


@kernel
def boxes_of(spans: Array, points: Array, firsts: Array, heights: Array, across: Array, down: Array) -> Array:
    """For each span of frames on a `Ground`, return x, y, width, height, and its first and last strip."""
    boxes = np.empty((len(spans), 6), np.int64)
    for row in range(len(spans)):
        first, last = spans[row, 0], spans[row, 1] - 1
        opening, closing = count_below(firsts, first + 1) - 1, count_below(firsts, last + 1) - 1
        half = heights[opening] * _INK_HEIGHT / 2 / np.hypot(across[opening], down[opening])
        for axis, (along, aside) in enumerate(((across, down), (down, across))):
            one = points[first // BLOCK, axis] + along[opening] * (first % BLOCK - 0.5)
            other = points[last // BLOCK, axis] + along[closing] * (last % BLOCK + 0.5)
            boxes[row, axis] = max(0, round(min(one, other) - abs(aside[opening]) * half))
            boxes[row, axis + 2] = round(max(one, other) + abs(aside[opening]) * half) - boxes[row, axis]
        boxes[row, 4], boxes[row, 5] = opening, closing
    return boxes
