"""Between boxes on a page and spans of frames in a shard."""

import itertools
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, Arrays, Box, runs
from bovw.index import schema
from bovw.index.postings import count_below
from bovw.kernels import kernel
from bovw.layout.strips import BLOCK
from bovw.recognition.posteriors import INSIDE_WORD, blank_costs, gap_costs, with_costs

_INK_HEIGHT = 0.76
"""The share of a strip's height that a hit's box covers."""
_SURELY_INSIDE, _EDGE_FRAMES = 7.0, 3
"""An edge cuts into a word if a gap costs more than this, in nats, for this many frames on each side."""
_BOX_SLACK = 5
"""A frame may lie outside a box by one part in this many of its strip's height."""
_OFF_MIDDLE = 8
"""How fast a frame counts for less as it lies off the middle of a box: by 1/e at a third of the box's height."""
_LONGEST_WORD = 200
"""In frames."""
_MEANT_OF_WORD, _MEANT_OF_BOX = 0.55, 0.35
"""A box means a word if it covers this share of the word, or the word fills this share of the box."""
_NO_GAP_COST, _WORD_END_BLANK_COST = 99, 3
"""For the frames within a user's box, and at its ends."""


class Track(NamedTuple):
    """Where frames lie on their page: for each, its middle, the step to the next, and its strip."""

    points: Array
    steps: Array
    heights: Array
    strips: Array


class PageMap(NamedTuple):
    """The stored map from a shard's frames to its pages: a point for each block, and a row for each strip."""

    points: Array
    firsts: Array
    heights: Array
    across: Array
    down: Array

    @classmethod
    def of(cls, arrays: Arrays) -> PageMap:
        fields = (schema.POINTS, schema.STRIP_FIRSTS, schema.STRIP_HEIGHTS, *schema.STRIP_STEPS)
        return cls(*(field.of(arrays) for field in fields))


class Span(NamedTuple):
    """An open end is one that cuts into a word."""

    first: int
    end: int
    open_start: bool = False
    open_end: bool = False


def frames_under(box: Box, track: Track) -> tuple[int, int] | None:
    """Return the first and end frame of the strip that runs most nearly through the middle of a box."""
    x, y, width, height = map(float, box)
    first, end = _frames_under(x + width / 2, y + height / 2, width, height, track)
    return (first, end) if end else None


@kernel
def _frames_under(x: float, y: float, width: float, height: float, track: Track) -> tuple[int, int]:
    points, steps, heights, strips = track
    best, most, strip, first, merit = (0, 0), 0.0, -1, 0, 0.0
    for frame in range(len(points)):
        across, down = abs(points[frame, 0] - x), abs(points[frame, 1] - y)
        if across > width / 2 + heights[frame] / _BOX_SLACK or down > height / 2 + heights[frame] / _BOX_SLACK:
            continue
        level, steep = abs(steps[frame, 0]), abs(steps[frame, 1])
        if across * level + down * steep <= (width * level + height * steep) / 2:
            if strips[frame] != strip:
                strip, first, merit = strips[frame], frame, 0.0
            off_middle = (across * steep + down * level) / (width * steep + height * level + 1e-9)
            merit += np.exp(-_OFF_MIDDLE * off_middle**2)
            if merit > most:
                best, most = (first, frame + 1), merit
    return best


def snap(first: int, end: int, posteriors: Array, reach: int = 2) -> Span | None:
    """Trim marked frames to the words that were meant: a loose box takes in bits of the neighbours."""
    offset = max(0, first - _LONGEST_WORD)
    gaps = gap_costs(posteriors[offset : end + _LONGEST_WORD])
    words = runs(gaps > INSIDE_WORD) + offset
    shared = np.minimum(words[:, 1], end) - np.maximum(words[:, 0], first)
    meant = words[(shared > _MEANT_OF_WORD * (words[:, 1] - words[:, 0])) | (shared > _MEANT_OF_BOX * (end - first))]
    if not len(meant):
        return None
    start, stop = int(meant[0, 0]), int(meant[-1, 1])
    start, stop = start if start >= first - reach else first, stop if stop <= end + reach else end

    def cuts_in(edge: int) -> bool:
        return bool(gaps[max(0, edge - offset - _EDGE_FRAMES) : edge - offset + _EDGE_FRAMES].min() > _SURELY_INSIDE)

    return Span(start, stop, cuts_in(start), cuts_in(stop))


def fix_word_ends(posteriors: Array, boxes: list[Box], track: Track) -> Array:
    """Make each of the user's boxes one word of the posteriors. Return its first and end frame, or zeros."""
    spans = np.zeros((len(boxes), 2), np.int32)
    for number, box in enumerate(boxes):
        if marked := frames_under(box, track):
            spans[number] = (snap(*marked, posteriors) or marked)[:2]
    order = [number for number in np.argsort(spans.sum(axis=1), kind="stable") if spans[number, 1]]
    gaps = gap_costs(posteriors)
    for left, right in itertools.pairwise(order):
        low, high = max(spans[right, 0] - 1, spans[left, 0] + 1), min(spans[left, 1] + 1, spans[right, 1] - 1)
        if spans[left, 1] >= spans[right, 0] and low < high:
            spans[left, 1] = low + gaps[low:high].argmin()
            spans[right, 0] = spans[left, 1] + 1
    for first, end in spans[order]:
        inside = posteriors[first:end]
        inside[:] = with_costs(inside, _NO_GAP_COST, np.minimum(blank_costs(inside), gaps[first:end]))
    edges = np.clip(spans[order] - (1, 0), 0, len(posteriors) - 1).ravel()
    posteriors[edges] = with_costs(
        posteriors[edges], 0, np.maximum(blank_costs(posteriors[edges]), _WORD_END_BLANK_COST)
    )
    return spans


@kernel
def track_of(first: int, end: int, posteriors: Array, page_map: PageMap) -> Track:
    """Return the track of a page's frames, up to the separators that end it."""
    points, firsts, heights, across, down = page_map
    while end > first and posteriors[end - 1] == 0:
        end -= 1
    middles, steps = np.empty((end - first, 2)), np.empty((end - first, 2), np.float32)
    strips, strip = np.empty(end - first, np.int64), count_below(firsts, first + 1) - 1
    for row in range(end - first):
        strip += strip + 1 < len(firsts) and firsts[strip + 1] <= first + row
        strips[row], steps[row, 0], steps[row, 1] = strip, across[strip], down[strip]
        for axis in range(2):
            middles[row, axis] = points[(first + row) // BLOCK, axis] + steps[row, axis] * ((first + row) % BLOCK)
    return Track(middles, steps, heights[strips], strips)


@kernel
def boxes_of(spans: Array, page_map: PageMap) -> tuple[Array, Array]:
    """For each span of frames, return its x, y, width and height, and its first and last strip."""
    points, firsts, heights, across, down = page_map
    boxes, strips = np.empty((len(spans), 4), np.int64), np.empty((len(spans), 2), np.int64)
    for row in range(len(spans)):
        first, last = spans[row, 0], spans[row, 1] - 1
        opening, closing = count_below(firsts, first + 1) - 1, count_below(firsts, last + 1) - 1
        half = heights[opening] * _INK_HEIGHT / 2 / np.hypot(across[opening], down[opening])
        for axis, (along, aside) in enumerate(((across, down), (down, across))):
            one = points[first // BLOCK, axis] + along[opening] * (first % BLOCK - 0.5)
            other = points[last // BLOCK, axis] + along[closing] * (last % BLOCK + 0.5)
            boxes[row, axis] = max(0, round(min(one, other) - abs(aside[opening]) * half))
            boxes[row, axis + 2] = round(max(one, other) + abs(aside[opening]) * half) - boxes[row, axis]
        strips[row, 0], strips[row, 1] = opening, closing
    return boxes, strips
