"""Gradient frames: which way the edges of the ink face, in any script and with no training."""

import cv2
import numpy as np

from bovw.arrays import Array, kernel
from bovw.geometry import FRAME_STEP, STRIP_HEIGHT

_ROWS, _DIRECTIONS = 7, 8
COLUMN_SIZE = _ROWS * _DIRECTIONS
_ROW_WEIGHTS = np.maximum(
    0, 1 - np.abs(np.linspace(5, STRIP_HEIGHT - 6, _ROWS)[:, None] - np.arange(STRIP_HEIGHT)) / 6
).astype(np.float32)


def gradient_columns(tape: Array) -> Array:
    """Return for each frame the square root of 8 signed orientations, pooled on 7 rows."""
    smooth = cv2.GaussianBlur(tape, (3, 3), 0)
    pooled = _pool(*cv2.spatialGradient(smooth))
    return np.sqrt(np.matmul(_ROW_WEIGHTS, pooled).reshape(-1, COLUMN_SIZE) * np.float32(1e-4))


@kernel
def _pool(across: Array, down: Array) -> Array:
    """Split each gradient between the axis and the diagonal that it lies between, and between two frames."""
    frames = across.shape[1] // FRAME_STEP
    pooled = np.zeros((frames + 2, STRIP_HEIGHT, _DIRECTIONS), np.float32)
    for column in range(across.shape[1]):
        place = (column + 0.5) / FRAME_STEP + 0.5
        frame = int(place)
        later = np.float32(place - frame)
        for row in range(STRIP_HEIGHT):
            x, y = across[row, column], down[row, column]
            wide, tall = abs(x), abs(y)
            if wide + tall < 40:
                continue
            axis = int(x < 0) if wide > tall else 2 + int(y < 0)
            diagonal = 4 + int(x < 0) + 2 * int(y < 0)
            straight, oblique = np.float32(abs(wide - tall)), np.float32(1.414 * min(wide, tall))
            pooled[frame, row, axis] += straight * (1 - later)
            pooled[frame, row, diagonal] += oblique * (1 - later)
            pooled[frame + 1, row, axis] += straight * later
            pooled[frame + 1, row, diagonal] += oblique * later
    return pooled[1:-1]
