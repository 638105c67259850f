"""Clean a picture of one word, and cut strips from it at any size, height and slant."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from bovw.arrays import Array, Box, runs
from bovw.geometry import FIRM_INK, ink_moments, ink_slant
from bovw.layout.ink import LINE_SCALE, Ink, darkness, is_negative, resize
from bovw.layout.lines import Line
from bovw.layout.strips import Strip, cut_strip

_MOST_HEIGHT = 160
_RIM = 4
_LEAST_BLUR = 1.6
_SCALE_A_SPREAD, _SIGN_SIZE = 1.3, 1.1
"""A word's line scale against the spread of its ink, and the size at which a photographed sign is cut."""
_SPECK, _SPECKLED_SHARE, _FAINT_SPECK = 0.3, 0.03, 0.15
"""If this share of pixels stands out by the first share of the picture's range, those past the last are smoothed."""
_LOOSE_SPREADS, _CORE_SPREADS = 6, 1.5
"""The height of a loose crop, and the reach of a word's body from its middle."""
_BLANK_ROW, _INKED_ROW = 0.2, 0.35
"""Of the darkest row."""
_EDGE_INK, _STEEPEST, _BLUR_A_WIDTH = 40, 95, 0.45
"""This percentile of the slopes in such ink gives an edge's width, and that the blur's deviation."""
_ITERATIONS, _UNDONE = 30, 0.8
"""Undoing all of the blur would make strokes ring."""
_STROKE_INK, _FULL_PERCENTILE = 60, 75


class Cut(NamedTuple):
    """A guess at the word's line. `size` and `shift` are in units of the word's own spread."""

    size: float
    shift: float
    slant: float


class Crop:
    def __init__(self, ink: Array, zoom: float) -> None:
        self.ink, self.lean, self._zoom = ink, ink_slant(ink), zoom
        self._middle, self._spread = ink_moments(ink * (ink > FIRM_INK))
        self._ends = np.flatnonzero((ink > FIRM_INK).any(axis=0))[[0, -1]]

    def strip(self, cut: Cut) -> Strip:
        """Its path is in the pixels of the picture."""
        spread = max(self._spread, 2)
        row, overhang = self._middle + cut.shift * spread, 2 + cut.slant * spread
        path = np.array([[self._ends[0] - overhang, row], [self._ends[1] + overhang, row]])
        strip = cut_strip(Ink(self.ink, self._zoom, 0), None, Line(path, spread * cut.size), cut.slant)
        return replace(strip, path=strip.path - _RIM / self._zoom)


def clean_crop(picture: Array) -> Crop | None:
    """Return None for a picture with no writing."""
    ink = _ink(resize(picture, min(1, _MOST_HEIGHT / len(picture))))
    if not (ink > FIRM_INK).any():
        return None
    ink = resize(ink, min(4, LINE_SCALE / _SCALE_A_SPREAD / max(ink_moments(ink * (ink > FIRM_INK))[1], 1)))
    zoom, ink = ink.shape[1] / picture.shape[1], _sharpened(np.pad(_bridged(_without_neighbours(ink)), _RIM))
    return Crop(ink, zoom) if (ink > FIRM_INK).any() else None


def strips_in_photograph(photograph: Array, regions: Sequence[Box]) -> list[Strip]:
    """Each region is a picture of its own, as one sign may be light on dark and the next dark on light."""
    strips = []
    for x, y, width, height in regions:
        left, top = max(0, x - height // 4), max(0, y - height // 5)
        if crop := clean_crop(photograph[top : y + height + height // 5, left : x + width + height // 4]):
            strip = crop.strip(Cut(_SIGN_SIZE, 0, crop.lean))
            strips.append(replace(strip, path=strip.path + np.array([left, top])))
    return strips


def _ink(picture: Array) -> Array:
    smooth = cv2.medianBlur(picture, 3)
    if (cv2.absdiff(picture, smooth) > _SPECK * np.ptp(picture)).mean() > _SPECKLED_SHARE:  # speckle
        picture = np.where(cv2.absdiff(picture, smooth) > _FAINT_SPECK * np.ptp(picture), smooth, picture)
    # Heavy type fills half of a tight crop, so the rim must agree that the background is dark.
    if is_negative(picture) and np.median(picture[[0, -1]]) < picture.mean():
        picture = 255 - picture
    return darkness(picture, max(16, len(picture)))


def _without_neighbours(ink: Array) -> Array:
    """In a loose crop, erase strokes that reach in from the lines above and below and stop short of this one."""
    middle, spread = ink_moments(ink * (ink > FIRM_INK))
    if len(ink) < _LOOSE_SPREADS * spread:
        return ink
    _, blobs, stats, _ = cv2.connectedComponentsWithStats((ink > FIRM_INK).astype(np.uint8))
    top, bottom = stats[:, cv2.CC_STAT_TOP], stats[:, cv2.CC_STAT_TOP] + stats[:, cv2.CC_STAT_HEIGHT]
    foreign = (top == 0) & (bottom < middle - _CORE_SPREADS * spread) | (bottom == len(ink)) & (
        top > middle + _CORE_SPREADS * spread
    )
    return np.where(cv2.dilate(foreign[blobs].astype(np.uint8), np.ones((3, 3), np.uint8)), 0, ink)


def _bridged(ink: Array) -> Array:
    """Carry strokes across a blank band through the word, such as a fold or a scratch leaves."""
    profile, lean, mended = ink.mean(axis=1), ink_slant(ink), ink.copy()
    columns = np.arange(ink.shape[1])
    for first, end in runs(profile < _BLANK_ROW * profile.max()):
        above, below = first - 2, end + 1
        if above >= 0 and below < len(ink) and min(profile[above], profile[below]) > _INKED_ROW * profile.max():
            for row in range(above + 1, below):
                share = (row - above) / (below - above)
                upper, lower = (np.interp(columns + lean * (row - edge), columns, ink[edge]) for edge in (above, below))
                mended[row] = np.maximum(ink[row], (1 - share) * upper + share * lower)
    return mended


def _sharpened(ink: Array) -> Array:
    """Undo a heavy blur by Richardson and Lucy's iteration. The steepest edges say how wide the blur is."""
    seen = ink.astype(np.float32) + 1
    slopes = np.hypot(*np.gradient(seen))[ink > _EDGE_INK]
    blur = _BLUR_A_WIDTH * 255 / (np.percentile(slopes, _STEEPEST) + 1) if len(slopes) else 0
    if blur < _LEAST_BLUR:
        return ink
    sharp = seen.copy()
    for _ in range(_ITERATIONS):
        sharp *= cv2.GaussianBlur(seen / cv2.GaussianBlur(sharp, (0, 0), _UNDONE * blur), (0, 0), _UNDONE * blur)
    return np.asarray(
        np.clip(sharp * (255 / np.percentile(sharp[sharp > _STROKE_INK], _FULL_PERCENTILE)), 0, 255), np.uint8
    )
