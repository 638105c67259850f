"""Find lines of letters: stable regions (MSER) that lie on Canny edges, have even strokes, and stand in a row."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.sparse.csgraph import connected_components

from bovw.arrays import Array, Box

_LEAST_HEIGHT = 7
_LEAST_ON_EDGES = 0.6
_MOST_STROKE_SPREAD = 0.55
"""The deviation of a letter's stroke width, against its mean."""
_MOST_LETTERS = 1500
_CANNY_LEVELS = (25, 70)
_MSER_DELTA, _MSER_LEAST_AREA, _MSER_VARIATION = 4, 15, 0.6
_MOST_WIDTH, _MOST_HEIGHT = 9, 14
"""A letter's sides, against each other."""
_BOX_STEPS, _AREA_STEPS = 12, 6
"""Regions count as one if they agree to so many steps of their height, and of a factor e of area."""
_RIM_DEPTH, _SOLID_DEPTH = 1.2, 0.3
"""In pixels, and as a share of the region's height."""
_SAME_REGION = 0.6
"""Intersection over union."""
_HEIGHT_RATIO, _STROKE_RATIO, _GREY_LEVELS = 1.9, 1.8, 35
"""How far neighbouring letters may differ."""
_LEAST_LEVEL, _MOST_OVERLAP = 0.6, 0.4
"""How much of the smaller one's height they share at least, and of its width at most."""


def lines_of_letters(photograph: Array, is_proposed: Callable[[Array], Array]) -> list[tuple[Box, int]]:
    """Return each row of dark letters, or of light ones, and how many it has. `is_proposed` sifts their boxes."""
    edges = (
        cv2.dilate(cv2.Canny(cv2.GaussianBlur(photograph, (3, 3), 0), *_CANNY_LEVELS), np.ones((3, 3), np.uint8)) > 0
    )
    return [line for image in (photograph, 255 - photograph) for line in _rows(_letters(image, edges, is_proposed))]


def _letters(image: Array, edges: Array, is_proposed: Callable[[Array], Array]) -> Array:
    """Return rows of x, y, width, height, stroke width and grey. Of nested regions, keep the one most on edges."""
    finder = cv2.MSER.create(_MSER_DELTA, _MSER_LEAST_AREA, image.size // 3, _MSER_VARIATION)
    finder.setPass2Only(True)
    regions, bounds = finder.detectRegions(image)
    boxes, letters = np.reshape(bounds, (-1, 4)), []
    _, _, widths, heights = boxes.T
    shaped = (heights >= _LEAST_HEIGHT) & (widths < _MOST_WIDTH * heights) & (heights < _MOST_HEIGHT * widths)
    measured: set[tuple[int, ...]] = set()
    for number in np.flatnonzero(shaped & is_proposed(boxes)):
        (x, y, width, height), (columns, rows) = boxes[number], np.transpose(regions[int(number)])
        if (
            coarse := (*boxes[number] // max(1, height // _BOX_STEPS), int(_AREA_STEPS * np.log(len(rows))))
        ) in measured:
            continue
        measured.add(coarse)
        mask = np.zeros((height + 2, width + 2), np.uint8)
        mask[rows - y + 1, columns - x + 1] = 1
        depths = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
        on_edges = edges[y : y + height, x : x + width][((depths > 0) & (depths < _RIM_DEPTH))[1:-1, 1:-1]].mean()
        strokes = depths[(depths >= cv2.dilate(depths, np.ones((3, 3), np.uint8))) & (depths > 0)]
        solid = strokes.max() > _SOLID_DEPTH * height
        if on_edges > _LEAST_ON_EDGES and strokes.std() < _MOST_STROKE_SPREAD * strokes.mean() and not solid:
            letters.append((x, y, width, height, 2 * strokes.mean(), image[rows, columns].mean(), on_edges))
    table = np.reshape(letters, (-1, 7))
    kept = cv2.dnn.NMSBoxes(table[:, :4].tolist(), table[:, 6].tolist(), 0, _SAME_REGION)
    return table.take(np.array(kept[:_MOST_LETTERS], int), axis=0)


def _rows(letters: Array) -> list[tuple[Box, int]]:
    x, y, width, height, stroke, grey, _ = letters.T
    right, bottom = x + width, y + height
    taller, shorter = np.maximum.outer(height, height), np.minimum.outer(height, height)
    gap = np.maximum.outer(x, x) - np.minimum.outer(right, right)
    level = np.minimum.outer(bottom, bottom) - np.maximum.outer(y, y)
    alike = (taller < _HEIGHT_RATIO * shorter) & (
        np.maximum.outer(stroke, stroke) < _STROKE_RATIO * np.minimum.outer(stroke, stroke)
    )
    beside = (level > _LEAST_LEVEL * shorter) & (gap < taller) & (gap > -_MOST_OVERLAP * np.minimum.outer(width, width))
    count, row_of = connected_components(alike & beside & (np.abs(np.subtract.outer(grey, grey)) < _GREY_LEVELS))
    lines = []
    for row in range(count):
        own = row_of == row
        left, top = int(x[own].min()), int(y[own].min())
        lines.append(((left, top, int(right[own].max()) - left, int(bottom[own].max()) - top), int(own.sum())))
    return lines
