"""Cut lines out of a page as straight, upright strips of one height."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, Box
from bovw.geometry import FRAME_STEP, INK_SPREAD, STRIP_HEIGHT, ink_moments, ink_slant
from bovw.kernels import kernel
from bovw.layout.ink import LINE_SCALE, Ink, find_ink, gain_for_faint_ink
from bovw.layout.lines import Blobs, Line, find_lines
from bovw.layout.views import View

BLOCK = 8
"""Strips are whole blocks of this many frames, and the map back to the page has one point for each."""
_MARGIN = 6
_SLANT_SAMPLE, _STRETCH_SAMPLE = 12, 4
_STEEP_SLANTS, _STEEP_WIDTHS = (0.35, 0.7), (1, 1.25)
"""Between these slants, a frame comes to cover so much more of the line."""
_TALLER_POWER = 0.6
"""A dense hand is mostly a small one with long loops, so it is also enlarged, by this power of its stretch."""
_TAPS_A_PIXEL = 0.8
"""Samples along each axis, for each pixel of ink under one of the strip's."""


@dataclass(frozen=True)
class Strip:
    ink: Array
    path: Array
    """The page's (x, y) under the middle row, at the left edge of each frame and at the strip's end."""
    height: float
    """In pixels of the page."""


class Hand(NamedTuple):
    """How to cut a page of handwriting."""

    stretch_for: Callable[[list[Array]], float]
    """Given a few strips, how much wider to cut them all."""
    gain: float = 1.0
    """By which to darken the ink."""


class Layout:
    """The strips of a page in reading order. It keeps no image of its own, as a map's would be large."""

    def __init__(self, view: View, strips: Sequence[Strip] | None = None, hand: Hand | None = None) -> None:
        """Find the lines, unless their `strips` are given."""
        self.view, self._hand, self._slant, self._stretch = view, hand, 0.0, 1.0
        self.strips = [self._on_page(strip) for strip in strips or ()]
        self.faint_gain = 1.0
        """Of handwriting: how much darker its usual stroke would have to be, to count as full ink."""
        if strips is None and (ink := self._find_ink()):
            lines, blobs = find_lines(ink)
            longest = sorted(lines, key=lambda line: -len(line.path))[:_SLANT_SAMPLE]
            if longest:
                self._slant = ink_slant(np.hstack([cut_strip(ink, blobs, line, 0).ink for line in longest]))
            if hand:
                self.faint_gain = gain_for_faint_ink(ink)
                sample = [cut_strip(ink, blobs, line, self._slant).ink for line in longest[:_STRETCH_SAMPLE]]
                self._stretch = hand.stretch_for(sample) if sample else 1.0
            self.strips = [self._cut(ink, blobs, line) for line in lines]

    def strips_in(self, boxes: Sequence[Box]) -> list[Strip]:
        """Return a strip for each box with ink in it, for words that lie on no line."""
        ink, strips = self._find_ink() if boxes else None, []
        for box in boxes if ink else ():
            assert ink
            (left, top), (right, bottom) = np.maximum(self.view.from_page(box) * ink.zoom, 0).round().astype(int)
            if (pixels := ink.pixels[top:bottom, left:right]).any():
                middle, spread = ink_moments(pixels)
                line = Line(np.array([[left, top + middle], [right, top + middle]]), max(spread, LINE_SCALE / 2))
                strips.append(self._cut(ink, None, line))
        return strips

    def _cut(self, ink: Ink, blobs: Blobs | None, line: Line) -> Strip:
        taller = max(self._stretch, 1) ** _TALLER_POWER
        line = replace(line, spread=line.spread / taller)
        return self._on_page(cut_strip(ink, blobs, line, self._slant, self._stretch / taller))

    def _find_ink(self) -> Ink | None:
        return find_ink(self.view.pixels, by_hand=bool(self._hand), gain=self._hand.gain if self._hand else 1.0)

    def _on_page(self, strip: Strip) -> Strip:
        return Strip(
            strip.ink, self.view.on_page(strip.path), strip.height * float(np.hypot(*self.view.to_page[1, :2]))
        )


def cut_strip(ink: Ink, blobs: Blobs | None, line: Line, slant: float, stretch: float = 1.0) -> Strip:
    down = line.spread / INK_SPREAD
    # Steep hands are also wide ones. A gradual rule keeps like pages alike, where a threshold would flip.
    across = down * float(np.interp(slant, _STEEP_SLANTS, _STEEP_WIDTHS)) / stretch
    along = np.array([np.cos(ink.skew), np.sin(ink.skew)])
    distance = (line.path - line.path[0]) @ along
    width = -int(-(distance[-1] / across + 2 * _MARGIN) // (BLOCK * FRAME_STEP)) * BLOCK * FRAME_STEP
    steps = (np.arange(width + 1) - _MARGIN) * across
    beyond = steps - np.clip(steps, 0, distance[-1])
    middles = np.column_stack([np.interp(steps, distance, axis) for axis in line.path.T]) + beyond[:, None] * along
    drop = (np.array([-along[1], along[0]]) - slant * along) * down
    labels, owners = blobs or (np.zeros((0, 0), np.int32), np.zeros(0, np.int64))
    pixels = np.zeros((STRIP_HEIGHT, width), np.uint8)
    shown = int(distance[-1] / across) + 2 * _MARGIN
    _sample(
        ink.pixels,
        labels,
        owners,
        line.number,
        middles[: min(shown, width)],
        drop,
        max(1, round(down * _TAPS_A_PIXEL)),
        pixels,
    )
    return Strip(pixels, (middles[::FRAME_STEP] + 0.5) / ink.zoom, STRIP_HEIGHT * down / ink.zoom)


@kernel
def _sample(
    ink: Array, blobs: Array, owners: Array, line: int, middles: Array, drop: Array, taps: int, strip: Array
) -> None:
    """Sample bilinearly, `taps` by `taps` times for each pixel, and leave out other lines' blobs."""
    for row in range(STRIP_HEIGHT):
        depth, totals = row - STRIP_HEIGHT / 2 + 0.25, np.zeros(len(middles))
        for tap in range(taps * taps):
            across, down = depth * drop[0] + tap % taps - (taps - 1) / 2, depth * drop[1] + tap // taps - (taps - 1) / 2
            for column in range(len(middles)):
                x, y = middles[column, 0] + across, middles[column, 1] + down
                if not (0 <= x < ink.shape[1] - 1 and 0 <= y < ink.shape[0] - 1):
                    continue
                # Unsigned indices save a check on each look-up.
                left, top = np.uint32(x), np.uint32(y)
                right, foot = np.uint32(left + 1), np.uint32(top + 1)
                a, b, c, d = ink[top, left], ink[top, right], ink[foot, left], ink[foot, right]
                if not a | b | c | d:
                    continue
                if len(owners):
                    owner = owners[max(blobs[top, left], blobs[top, right], blobs[foot, left], blobs[foot, right])]
                    if owner >= 0 and owner != line:
                        continue
                x, y = x - left, y - top
                totals[column] += (a * (1 - x) + b * x) * (1 - y) + (c * (1 - x) + d * x) * y
        for column in range(len(middles)):
            strip[row, column] = totals[column] / (taps * taps)
