"""Smooth noise and squared paper, for drawn lines and real ones alike."""

from functools import cache
from random import Random

import cv2
import numpy as np

from bovw.arrays import Array
from bovw.geometry import STRIP_HEIGHT

NOISE_SHAPE = (512, 6000)


def noise(rng: Random, grain: float, shape: tuple[int, ...]) -> Array:
    top, left = (rng.randrange(most - size) for most, size in zip(NOISE_SHAPE, shape, strict=True))
    return _noise_sheet(grain)[top : top + shape[0], left : left + shape[1]]


def add_squares(strip: Array, rng: Random) -> None:
    """Put a strip (0 to 1) on squared or ruled paper. Setting the writing upright makes the squares lean."""
    paper, pitch, lean = np.zeros_like(strip), rng.randint(12, 44), round(rng.gauss(-0.1, 0.25) * STRIP_HEIGHT)
    for row in range(rng.randrange(pitch), STRIP_HEIGHT, pitch):
        cv2.line(paper, (0, row), (strip.shape[1], row + rng.randint(-3, 3)), 1)
    if rng.random() < 0.6:
        for column in range(rng.randrange(pitch), strip.shape[1], round(pitch * rng.uniform(0.8, 1.4))):
            cv2.line(paper, (column + lean, 0), (column, STRIP_HEIGHT), 1)
    np.maximum(strip, cv2.GaussianBlur(paper, (3, 3), 0.6) * np.float32(rng.uniform(0.15, 0.8)), out=strip)


@cache
def _noise_sheet(grain: float) -> Array:
    white = np.random.default_rng(int(grain * 10)).standard_normal(NOISE_SHAPE, np.float32)
    smooth = cv2.GaussianBlur(white, (0, 0), grain)
    return smooth / smooth.std()
