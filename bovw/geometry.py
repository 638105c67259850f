"""The shape of strips and frames, shared by the line finder, the encoder and its training."""

import cv2
import numpy as np

from bovw.arrays import Array, places_of

STRIP_HEIGHT = 40
FRAME_STEP = 4
FRAMES_A_LETTER = 3.0
"""Inked frames for each letter, to which handwriting is stretched. Dense hands would otherwise have too few."""
STRETCHES = (0.6, 2.4)
"""The least and the most by which a strip is widened for that."""
INK_SPREAD = 6.25
"""Standard deviation of a strip's ink about its middle row, in strip pixels."""
FIRM_INK = 90
"""Of 255. Fainter pixels are the edges of strokes, or show-through."""
_LEANS = np.arange(-0.4, 1.5, 0.1)
"""From a backhand of 22 degrees to a hand that leans by 54."""
_SLANT_PIXELS = 20_000
"""A sample of so many is enough."""
_SHARP_WITHIN, _NEARLY_BEST = (15, 15), 0.9
"""Sharpness is against a blur of so many columns. Leans with this share of the best one's are averaged."""


def ink_moments(ink: Array) -> tuple[float, float]:
    """Return the mean row of the ink and its standard deviation."""
    profile = ink.sum(axis=1, dtype=np.float64) + 1e-9
    rows = np.arange(len(profile))
    middle = float(np.average(rows, weights=profile))
    return middle, float(np.sqrt(np.average((rows - middle) ** 2, weights=profile)))


def inked_frames(strip: Array) -> Array:
    """Return for each frame of a strip (0 to 255) whether a firm stroke passes through its middle half."""
    middle = strip[STRIP_HEIGHT // 4 : -STRIP_HEIGHT // 4].max(axis=0)
    return np.asarray(middle.reshape(-1, FRAME_STEP).max(axis=1) > FIRM_INK)


def ink_slant(ink: Array) -> float:
    """Return how far upright strokes lean right, in columns for each row: the shear that makes them sharpest."""
    rows, columns = places_of(ink > FIRM_INK)
    if not len(rows):
        return 0.0
    rows, columns = (axis[:: len(rows) // _SLANT_PIXELS + 1] for axis in (rows, columns))
    # Without the dither, a lean of exactly 0 or 1 would fall on whole columns and look sharper.
    places = columns + np.random.default_rng(0).random(len(rows)) + len(ink)
    profiles = (np.bincount((places + rows * lean).astype(np.intp)).astype(np.float32) for lean in _LEANS)
    sharpness = np.array([((profile - cv2.blur(profile, _SHARP_WITHIN).ravel()) ** 2).sum() for profile in profiles])
    near_best = np.maximum(sharpness - _NEARLY_BEST * sharpness.max(), 0) + 1e-9
    return float(np.average(_LEANS, weights=near_best))
