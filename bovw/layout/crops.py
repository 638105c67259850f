"""Cut strips from a picture of one word, whose scale is not known."""

import cv2
import numpy as np

from bovw.arrays import Array
from bovw.geometry import ink_moments, ink_slant
from bovw.layout.ink import LINE_SCALE, Ink, darkness, is_negative, resize
from bovw.layout.lines import Line
from bovw.layout.strips import cut_strip

_SIZES = 1.17 ** np.arange(-2, 4)
_SHIFTS = (0.0, -0.3, 0.3)
"""The middle of one word's ink may be this far from its line's, in spreads."""
_MOST_HEIGHT = 160


def strips_of_crop(picture: Array) -> list[Array]:
    """Return the word at each size, height and slant that its line might have had. A blank picture gives none."""
    ink = _ink(resize(picture, min(1, _MOST_HEIGHT / len(picture))))
    if not (ink > 90).any():
        return []
    ink = resize(ink, min(4, LINE_SCALE / 1.3 / max(ink_moments(ink * (ink > 90))[1], 1)))
    ink = np.pad(_without_neighbours(ink), 4)
    columns = np.flatnonzero((ink > 90).any(axis=0))
    if not len(columns):
        return []
    middle, spread = ink_moments(ink * (ink > 90))
    lean = ink_slant(ink)
    page, blobs = Ink(ink, 1, 0), np.zeros(ink.shape, np.int32)
    return [
        cut_strip(
            page, blobs, Line(np.column_stack([columns[[0, -1]] + [-2, 3], [row, row]]), max(spread, 2) * size), slant
        ).ink
        for slant in ([0.0] if lean < 0.2 else [0.0, lean] if lean < 0.6 else [0.0, lean - 0.15, lean + 0.15])
        for size in _SIZES
        for row in middle + spread * np.array(_SHIFTS)
    ]


def _ink(picture: Array) -> Array:
    smooth = cv2.medianBlur(picture, 3)
    if (cv2.absdiff(picture, smooth) > 0.3 * np.ptp(picture)).mean() > 0.03:  # speckle
        picture = np.where(cv2.absdiff(picture, smooth) > 0.15 * np.ptp(picture), smooth, picture)
    # Heavy type fills half of a tight crop, so the rim must agree that the ground is dark.
    rim = np.concatenate([picture[0], picture[-1]])
    if is_negative(picture) and np.median(rim) < picture.mean():
        picture = 255 - picture
    return darkness(picture, max(16, len(picture)))


def _without_neighbours(ink: Array) -> Array:
    """Erase strokes that reach in from the lines above and below, and stop short of this one."""
    middle, spread = ink_moments(ink * (ink > 90))
    _, blobs, stats, _ = cv2.connectedComponentsWithStats((ink > 90).astype(np.uint8))
    top, bottom = stats[:, cv2.CC_STAT_TOP], stats[:, cv2.CC_STAT_TOP] + stats[:, cv2.CC_STAT_HEIGHT]
    rows = np.flatnonzero((ink[:, :] > 90).any(axis=1))
    loose = len(ink) > 6.5 * spread and len(rows)
    foreign = ((top == 0) & (bottom < middle - 1.5 * spread)) | ((bottom == len(ink)) & (top > middle + 1.5 * spread))
    foreign[0] = False
    return np.where(cv2.dilate(foreign[blobs].astype(np.uint8), np.ones((3, 3), np.uint8)), 0, ink) if loose else ink
