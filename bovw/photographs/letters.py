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


def lines_of_letters(photograph: Array, is_proposed: Callable[[Array], Array]) -> list[tuple[Box, int]]:
    """Return each row of dark letters, or of light ones, and how many it has. `is_proposed` sifts their boxes."""
    edges = cv2.dilate(cv2.Canny(cv2.GaussianBlur(photograph, (3, 3), 0), 25, 70), np.ones((3, 3), np.uint8)) > 0
    return [line for image in (photograph, 255 - photograph) for line in _rows(_letters(image, edges, is_proposed))]


def _letters(image: Array, edges: Array, is_proposed: Callable[[Array], Array]) -> Array:
    """Return rows of x, y, width, height, stroke width and grey. Of nested regions, keep the one most on edges."""
    finder = cv2.MSER.create(4, 15, image.size // 3, 0.6)
    finder.setPass2Only(True)
    regions, bounds = finder.detectRegions(image)
    boxes, letters = np.reshape(bounds, (-1, 4)), []
    shaped = (boxes[:, 3] >= _LEAST_HEIGHT) & (boxes[:, 2] < 9 * boxes[:, 3]) & (boxes[:, 3] < 14 * boxes[:, 2])
    measured: set[tuple[int, ...]] = set()
    for number in np.flatnonzero(shaped & is_proposed(boxes)):
        (x, y, width, height), (columns, rows) = boxes[number], np.transpose(regions[int(number)])
        if (coarse := (*boxes[number] // max(1, height // 12), int(6 * np.log(len(rows))))) in measured:
            continue
        measured.add(coarse)
        mask = np.zeros((height + 2, width + 2), np.uint8)
        mask[rows - y + 1, columns - x + 1] = 1
        depths = cv2.distanceTransform(mask, cv2.DIST_L2, 3)
        on_edges = edges[y : y + height, x : x + width][((depths > 0) & (depths < 1.2))[1:-1, 1:-1]].mean()
        strokes = depths[(depths >= cv2.dilate(depths, np.ones((3, 3), np.uint8))) & (depths > 0)]
        solid = strokes.max() > 0.3 * height
        if on_edges > _LEAST_ON_EDGES and strokes.std() < _MOST_STROKE_SPREAD * strokes.mean() and not solid:
            letters.append((x, y, width, height, 2 * strokes.mean(), image[rows, columns].mean(), on_edges))
    table = np.reshape(letters, (-1, 7))
    kept = cv2.dnn.NMSBoxes(table[:, :4].tolist(), table[:, 6].tolist(), 0, 0.6)
    return table.take(np.array(kept[:_MOST_LETTERS], int), axis=0)


def _rows(letters: Array) -> list[tuple[Box, int]]:
    x, y, width, height, stroke, grey, _ = letters.T
    right, bottom = x + width, y + height
    taller, shorter = np.maximum.outer(height, height), np.minimum.outer(height, height)
    gap = np.maximum.outer(x, x) - np.minimum.outer(right, right)
    level = np.minimum.outer(bottom, bottom) - np.maximum.outer(y, y)
    alike = (taller < 1.9 * shorter) & (np.maximum.outer(stroke, stroke) < 1.8 * np.minimum.outer(stroke, stroke))
    beside = (level > 0.6 * shorter) & (gap < 1.0 * taller) & (gap > -0.4 * np.minimum.outer(width, width))
    count, row_of = connected_components(alike & beside & (np.abs(np.subtract.outer(grey, grey)) < 35))
    lines = []
    for row in range(count):
        own = row_of == row
        left, top = int(x[own].min()), int(y[own].min())
        lines.append(((left, top, int(right[own].max()) - left, int(bottom[own].max()) - top), int(own.sum())))
    return lines
