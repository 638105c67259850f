"""Clean a picture of one word, and cut strips from it at any size, height and slant."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from bovw.arrays import Array, Box, runs
from bovw.geometry import ink_moments, ink_slant
from bovw.layout.ink import LINE_SCALE, Ink, darkness, is_negative, resize
from bovw.layout.lines import Line
from bovw.layout.strips import Strip, cut_strip

_MOST_HEIGHT = 160
_FIRM = 90
_RIM = 4
_LEAST_BLUR = 1.6


class Cut(NamedTuple):
    """A guess at the word's line. `size` and `shift` are in units of the word's own spread."""

    size: float
    shift: float
    slant: float


class Crop:
    def __init__(self, ink: Array, zoom: float) -> None:
        self.ink, self.lean, self._zoom = ink, ink_slant(ink), zoom
        self._middle, self._spread = ink_moments(ink * (ink > _FIRM))
        self._ends = np.flatnonzero((ink > _FIRM).any(axis=0))[[0, -1]]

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
    if not (ink > _FIRM).any():
        return None
    ink = resize(ink, min(4, LINE_SCALE / 1.3 / max(ink_moments(ink * (ink > _FIRM))[1], 1)))
    zoom, ink = ink.shape[1] / picture.shape[1], _sharpened(np.pad(_bridged(_without_neighbours(ink)), _RIM))
    return Crop(ink, zoom) if (ink > _FIRM).any() else None


def strips_in_photograph(photograph: Array, regions: Sequence[Box]) -> list[Strip]:
    """Each region is a picture of its own, as one sign may be light on dark and the next dark on light."""
    strips = []
    for x, y, width, height in regions:
        left, top = max(0, x - height // 4), max(0, y - height // 5)
        if crop := clean_crop(photograph[top : y + height + height // 5, left : x + width + height // 4]):
            strip = crop.strip(Cut(1.1, 0, crop.lean))
            strips.append(replace(strip, path=strip.path + np.array([left, top])))
    return strips


def _ink(picture: Array) -> Array:
    smooth = cv2.medianBlur(picture, 3)
    if (cv2.absdiff(picture, smooth) > 0.3 * np.ptp(picture)).mean() > 0.03:  # speckle
        picture = np.where(cv2.absdiff(picture, smooth) > 0.15 * np.ptp(picture), smooth, picture)
    # Heavy type fills half of a tight crop, so the rim must agree that the ground is dark.
    if is_negative(picture) and np.median(picture[[0, -1]]) < picture.mean():
        picture = 255 - picture
    return darkness(picture, max(16, len(picture)))


def _without_neighbours(ink: Array) -> Array:
    """In a loose crop, erase strokes that reach in from the lines above and below and stop short of this one."""
    middle, spread = ink_moments(ink * (ink > _FIRM))
    if len(ink) < 6 * spread:
        return ink
    _, blobs, stats, _ = cv2.connectedComponentsWithStats((ink > _FIRM).astype(np.uint8))
    top, bottom = stats[:, cv2.CC_STAT_TOP], stats[:, cv2.CC_STAT_TOP] + stats[:, cv2.CC_STAT_HEIGHT]
    foreign = (top == 0) & (bottom < middle - 1.5 * spread) | (bottom == len(ink)) & (top > middle + 1.5 * spread)
    return np.where(cv2.dilate(foreign[blobs].astype(np.uint8), np.ones((3, 3), np.uint8)), 0, ink)


def _bridged(ink: Array) -> Array:
    """Carry strokes across a blank band through the word, such as a fold or a scratch leaves."""
    profile, lean, mended = ink.mean(axis=1), ink_slant(ink), ink.copy()
    columns = np.arange(ink.shape[1])
    for first, end in runs(profile < 0.2 * profile.max()):
        above, below = first - 2, end + 1
        if above >= 0 and below < len(ink) and min(profile[above], profile[below]) > 0.35 * profile.max():
            for row in range(above + 1, below):
                share = (row - above) / (below - above)
                upper, lower = (np.interp(columns + lean * (row - edge), columns, ink[edge]) for edge in (above, below))
                mended[row] = np.maximum(ink[row], (1 - share) * upper + share * lower)
    return mended


def _sharpened(ink: Array) -> Array:
    """Undo a heavy blur by Richardson and Lucy's iteration. The steepest edges say how wide the blur is."""
    seen = ink.astype(np.float32) + 1
    blur = 0.45 * 255 / (np.percentile(np.hypot(*np.gradient(seen))[ink > 40], 95) + 1) if (ink > 40).any() else 0
    if blur < _LEAST_BLUR:
        return ink
    sharp = seen.copy()
    for _ in range(30):
        sharp *= cv2.GaussianBlur(seen / cv2.GaussianBlur(sharp, (0, 0), 0.8 * blur), (0, 0), 0.8 * blur)
    return np.asarray(np.clip(sharp * (255 / np.percentile(sharp[sharp > 60], 75)), 0, 255), np.uint8)
