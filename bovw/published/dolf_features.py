"""Document-oriented local features: keypoints and descriptors from the orientation of the ink's edges."""

import cv2
import numpy as np

from bovw.arrays import Array, unit

_LEVELS, _DIRECTIONS = 4, 8
_LEAST_EDGE, _LEAST_AREA = 70, 6
_POINTS_A_MEGAPIXEL = 6000
_STEP, _POOLING = 6, 2.8
_GRID = np.array([(2 * (n >> 2 & 1) + (n & 1), 2 * (n >> 3) + (n >> 1 & 1)) for n in range(16)]) - 1.5
"""Four quadrants of 2 by 2 cells, each quadrant for one codebook."""
_BLUR, _SLANT_GAIN = 0.8, 1.3
"""In pixels; and what makes up for the level strokes in the estimate of slant."""
_POWER = 0.6
"""It plays down the strongest bins."""
_LEAST_POINTS = 200


def local_features(ink: Array) -> tuple[Array, Array]:
    """Return keypoints, top to bottom, and their descriptors.

    A keypoint is the centre of a connected component of one quantised gradient orientation. Orientations and cells
    lean with the strokes, so that a slanted hand uses all of them.
    """
    across, down = (slope.astype(np.float32) for slope in cv2.spatialGradient(cv2.GaussianBlur(ink, (0, 0), _BLUR)))
    slant = _SLANT_GAIN * float(np.vdot(across, down) / (np.vdot(across, across) + 1))
    strength, angle = cv2.cartToPolar(across, down - slant * across)
    turns = angle * np.float32(1 / (2 * np.pi))
    points = _centres(np.where(strength > _LEAST_EDGE, (turns * _LEVELS + 0.5).astype(np.uint8) % _LEVELS, 255))
    cells = np.rint(points[:, None] + _GRID @ np.array([[1, 0], [-slant, 1]]) * _STEP).astype(int)
    x, y = cells[..., 0].clip(0, ink.shape[1] - 1), cells[..., 1].clip(0, ink.shape[0] - 1)
    histograms, places = np.zeros((len(points), len(_GRID), _DIRECTIONS), np.float32), turns * _DIRECTIONS
    for direction in range(_DIRECTIONS):
        away = np.abs(places - direction)
        nearness = np.maximum(0, 1 - np.minimum(away, _DIRECTIONS - away))
        histograms[..., direction] = cv2.GaussianBlur(strength * nearness, (0, 0), _POOLING)[y, x]
    return points, unit(histograms.reshape(-1, len(_GRID) * _DIRECTIONS) ** _POWER)


def _centres(levels: Array) -> Array:
    found = []
    for level in range(_LEVELS):
        _, _, stats, centres = cv2.connectedComponentsWithStats((levels == level).view(np.uint8))
        found.append(np.column_stack([centres, stats[:, cv2.CC_STAT_AREA]])[1:])
    components = np.vstack(found)
    largest = np.argsort(-components[:, 2], kind="stable")[: _LEAST_POINTS + levels.size * _POINTS_A_MEGAPIXEL // 10**6]
    points = np.rint(components[largest[components[largest, 2] >= _LEAST_AREA], :2]).astype(int)
    return np.asarray(points[np.lexsort(points.T)])
