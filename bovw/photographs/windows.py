"""Describe every window of a photograph by its gradients, and score it with a kernel SVM."""

from typing import NamedTuple

import cv2
import numpy as np

from bovw.arrays import Array
from bovw.kernels import fast_kernel

CELL, ROWS, COLUMNS = 4, 7, 10
TEXT_HEIGHT = 17
"""Of the line in the middle of a window, in its pixels."""
_DIRECTIONS = 8
_FAINT = 110.0
"""Gradients that sum to less than this in a cell are not brought up to full strength."""
_LEAST_DETAIL = 0.1
NOT_TEXT = -3.0


class Svm(NamedTuple):
    """A window is projected, compared with some landmarks through a Gaussian kernel, and weighed."""

    projection: Array
    landmarks: Array
    weights: Array
    bias: Array

    def likeness(self, windows: Array) -> Array:
        points = windows @ self.projection
        squares = points @ (2 * self.landmarks.T)
        squares -= (self.landmarks**2).sum(axis=1)
        squares -= (points**2).sum(axis=1, keepdims=True)
        return np.asarray(np.exp(squares, out=squares))

    def margins(self, image: Array) -> Array:
        """Return a score for the window at each cell, above 0 for text."""
        windows, detailed = windows_of(image)
        margins = np.full(detailed.shape, NOT_TEXT, np.float32)
        for row in range(0, len(margins), 16):
            band = slice(row, row + 16)
            chosen = windows[band][detailed[band]].reshape(-1, len(self.projection))
            margins[band][detailed[band]] = self.likeness(chosen) @ self.weights + self.bias
        return margins


def windows_of(image: Array) -> tuple[Array, Array]:
    """Return a view of all windows, by row and column, and which have enough edges in them to hold text.

    Directions have no sign, so light and dark writing look the same.
    """
    cells = _cells(*cv2.spatialGradient(image))
    around = cv2.blur(cells.sum(axis=2), (5, 5))
    cells = np.sqrt(cells / (around + _FAINT * CELL)[..., None])
    windows = np.lib.stride_tricks.sliding_window_view(cells, (ROWS, COLUMNS, _DIRECTIONS))[:, :, 0]
    detail = cv2.blur((cells**2).sum(axis=2), (COLUMNS, 3), anchor=(0, 0))[2:]
    return windows, detail[: len(windows), : windows.shape[1]] > _LEAST_DETAIL


@fast_kernel
def _cells(across: Array, down: Array) -> Array:
    """Share each gradient between its two nearest directions and its four nearest cells."""
    rows, columns = across.shape[0] // CELL, across.shape[1] // CELL
    cells = np.zeros((rows + 2, columns + 2, _DIRECTIONS), np.float32)
    for y in range(rows * CELL):
        row, lower = divmod((y + 0.5) / CELL + 0.5, 1)
        for x in range(columns * CELL):
            strength = np.sqrt(float(across[y, x]) ** 2 + float(down[y, x]) ** 2)
            if strength < 6:
                continue
            column, later = divmod((x + 0.5) / CELL + 0.5, 1)
            direction, turned = divmod((np.arctan2(down[y, x], across[y, x]) / np.pi + 1) * _DIRECTIONS, 1)
            for corner in range(4):
                share = strength * (lower if corner & 2 else 1 - lower) * (later if corner & 1 else 1 - later)
                cell = cells[int(row) + (corner >> 1), int(column) + (corner & 1)]
                cell[int(direction) % _DIRECTIONS] += share * (1 - turned)
                cell[int(direction + 1) % _DIRECTIONS] += share * turned
    return cells[1:-1, 1:-1]
