"""Between boxes on a page and spans of frames on its tape."""

import itertools
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, Box, runs
from bovw.frames.readings import INSIDE_WORD, blank_costs, gap_costs, with_costs

_INK_HEIGHT = 0.76
"""The share of a strip's height that a hit's box covers."""
_SURELY_INSIDE = 7.0


class Track(NamedTuple):
    """Where frames lie on their page: for each, its middle, the step to the next, and its strip."""

    points: Array
    steps: Array
    heights: Array
    strips: Array


class Span(NamedTuple):
    """An open end is one that cuts into a word."""

    first: int
    end: int
    open_start: bool = False
    open_end: bool = False


def frames_under(box: Box, track: Track) -> tuple[int, int] | None:
    """Return the first and end frame of the strip that runs most nearly through the middle of a box."""
    x, y, width, height = box
    offsets = track.points - (x + width / 2, y + height / 2)
    near = np.flatnonzero((np.abs(offsets) <= (width / 2, height / 2) + track.heights[:, None] / 5).all(axis=1))
    along = np.abs(track.steps[near]) / np.hypot(*track.steps[near].T)[:, None]
    within = (np.abs(offsets[near]) * along).sum(axis=1) <= along @ (width / 2, height / 2)
    near, across = near[within], along[within, ::-1]
    if not len(near):
        return None
    aside = (np.abs(offsets[near]) * across).sum(axis=1) / (across @ (width, height))
    strips = track.strips[near] - track.strips[near[0]]
    chosen = near[strips == np.bincount(strips, np.exp(-8 * aside**2)).argmax()]
    return int(chosen[0]), int(chosen[-1]) + 1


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


def boxes_around(starts: Track, stops: Track) -> Array:
    """Return the page box from each first frame in `starts` to its last frame in `stops`."""
    ends = np.stack([starts.points - starts.steps / 2, stops.points + stops.steps / 2])
    reach = np.abs(starts.steps[:, ::-1]) * (starts.heights * _INK_HEIGHT / 2 / np.hypot(*starts.steps.T))[:, None]
    corner = np.maximum(np.rint(ends.min(axis=0) - reach), 0)
    return np.hstack([corner, np.rint(ends.max(axis=0) + reach) - corner]).astype(np.int64)
