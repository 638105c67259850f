"""Find the lines of text in a photograph."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from bovw.arrays import Array, Arrays, Box
from bovw.layout.ink import resize
from bovw.photographs.letters import lines_of_letters
from bovw.photographs.windows import CELL, COLUMNS, NOT_TEXT, ROWS, TEXT_HEIGHT, Svm

_MOST_PIXELS = 1_500_000
_LEAST_HEIGHT, _STEP = 12, 2 ** (1 / 3)
_PROPOSED, _WORTH_A_LOOK = 0.6, -0.5
"""The margins above which a window counts as text by itself, and above which its letters are looked for."""
_LEAST_LENGTH = 1.5
"""Of a line, in letters."""
_LEAST_DOUBT, _SHORT_DOUBT, _SMALL_DOUBT = 0.1, 3, 16
"""The SVM's margin for any line, and the more for one of a single letter, or a single pixel's height."""
_LETTER_HEIGHTS = (0.45, 1.3)
"""Against their line's."""
_JOINED_CELLS, _AREA_POWER = 5, 0.25
"""Margins are averaged along so many cells, and a proposal gains by this power of its area."""


class Detector:
    def __init__(self, weights: Arrays) -> None:
        self._svm = Svm(**{name: array.astype(np.float32) for name, array in weights.items()})

    def proposals_in(self, photograph: Array) -> list[Box]:
        """Return what the SVM alone takes for text: its windows, joined along their lines."""
        (image, zoom), found = _working_copy(photograph), []
        for height, margins in self._pyramid(image).items():
            smooth, cell = cv2.blur(margins, (_JOINED_CELLS, 1)), CELL * height / TEXT_HEIGHT
            crests = (smooth > _PROPOSED) & (smooth >= cv2.dilate(smooth, np.ones((3, 1), np.uint8)))
            for x, y, width, rows, area in cv2.connectedComponentsWithStats(crests.view(np.uint8))[2][1:]:
                box = (x - 2) * cell, (y + rows / 2) * cell - height / 2, (width + 4) * cell, height
                found.append((float(smooth[y : y + rows, x : x + width].max() * area**_AREA_POWER), box))
        return _apart(found, zoom, photograph.shape)

    def lines_in(self, photograph: Array) -> list[Box]:
        """Return the proposals that letters confirm, as the boxes of those letters' lines, top to bottom."""
        (image, zoom), found = _working_copy(photograph), []
        if not (pyramid := self._pyramid(image)):
            return []
        for box, letters in lines_of_letters(image, partial(_is_proposed, pyramid)):
            length = max(letters, box[2] / box[3])
            if length > _LEAST_LENGTH and (margin := self._margin_along(image, box) - _doubt(length, box[3])) > 0:
                found.append((margin * box[2] ** 0.5, box))
        return _apart(found, zoom, photograph.shape)

    def _pyramid(self, image: Array) -> dict[float, Array]:
        """For each height of text, the margin of the window around each cell."""
        heights = _LEAST_HEIGHT * _STEP ** np.arange(np.log(min(image.shape) / _LEAST_HEIGHT) / np.log(_STEP))
        rim = [[(cells - 1) * CELL // 2] * 2 for cells in (ROWS, COLUMNS)]
        levels = (np.pad(resize(image, TEXT_HEIGHT / height), rim, "edge") for height in heights)
        return {height: self._svm.margins(level) for height, level in zip(heights, levels, strict=True)}

    def _margin_along(self, image: Array, box: Box) -> float:
        """Windows that fit a line exactly judge it better than the pyramid's."""
        x, y, width, height = box
        across = max(COLUMNS * CELL, round(width / height * TEXT_HEIGHT) + CELL)
        size = np.ceil(np.array([across, (ROWS + 2) * CELL]) * height / TEXT_HEIGHT).astype(int).tolist()
        line = cv2.getRectSubPix(image, size, (x + width / 2, y + height / 2))
        line = cv2.resize(line, (across, (ROWS + 2) * CELL), interpolation=cv2.INTER_AREA)
        return float(self._svm.margins(line).max(axis=0).mean())


def _doubt(letters: float, height: int) -> float:
    """Short and small lines arise by chance far more often, so they need a greater margin."""
    return _LEAST_DOUBT + _SHORT_DOUBT / letters + _SMALL_DOUBT / height


def _working_copy(photograph: Array) -> tuple[Array, float]:
    zoom = min(1.0, (_MOST_PIXELS / photograph.size) ** 0.5)
    return resize(photograph, zoom), zoom


def _is_proposed(pyramid: dict[float, Array], boxes: Array) -> Array:
    """A letter may be as high as its line, or only half."""
    best = np.full(len(boxes), NOT_TEXT)
    for height, margins in pyramid.items():
        middles = (boxes[:, :2] + boxes[:, 2:] / 2) * TEXT_HEIGHT / height / CELL
        columns, rows = np.minimum(middles, np.subtract(margins.shape[::-1], 1)).astype(int).T
        fits = (boxes[:, 3] > _LETTER_HEIGHTS[0] * height) & (boxes[:, 3] < _LETTER_HEIGHTS[1] * height)
        best[fits] = np.maximum(best, cv2.dilate(margins, np.ones((3, 9), np.uint8))[rows, columns])[fits]
    return best > _WORTH_A_LOOK


def _apart(found: Sequence[tuple[float, tuple[float, ...]]], zoom: float, shape: tuple[int, ...]) -> list[Box]:
    """Drop each box that better ones mostly cover, and return the rest in the photograph's pixels."""
    taken, kept = np.zeros(shape, bool), []
    for _, box in sorted(found, reverse=True):
        left, top, right, bottom = (max(0, round(side / zoom)) for side in (*box[:2], *np.add(box[:2], box[2:])))
        if (area := taken[top:bottom, left:right]).size and area.mean() < 0.5:
            area[:] = True
            kept.append((left, top, area.shape[1], area.shape[0]))
    return sorted(kept, key=lambda box: (box[1], box[0]))
