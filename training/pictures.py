"""Strips that hold no writing, as the line finder cuts them from plates, ornaments, edges and dirty paper."""

from random import Random

import cv2
import numpy as np

from bovw.arrays import Array
from training.compose import CANVAS_HEIGHT, Line
from training.noise import noise

_WIDTH = 700


def picture_line(rng: Random) -> Line:
    ink = rng.choice([_mottle, _mottle, _halftone, _hatching, _edges])(rng)
    return Line((np.clip(ink, 0, 1) * 255).astype(np.uint8), [], [], 0, False)


def _field(rng: Random, *grains: float) -> Array:
    return noise(rng, rng.choice(grains), (CANVAS_HEIGHT, _WIDTH))


def _mottle(rng: Random) -> Array:
    texture = _field(rng, 0.8, 1.5, 2.5, 5) * rng.uniform(0.2, 1) + _field(rng, 5, 8, 12)
    return (texture - rng.uniform(-0.3, 1.8)) * rng.choice([0.4, 1, 4])


def _waves(rng: Random, angle: float, period: float) -> Array:
    rows, columns = np.ogrid[:CANVAS_HEIGHT, :_WIDTH]
    distance = rows * np.sin(angle) + columns * np.cos(angle) + _field(rng, 12) * rng.uniform(0, 4)
    return np.sin(distance * 2 * np.pi / period)


def _halftone(rng: Random) -> Array:
    angle, period = rng.uniform(0, np.pi), rng.uniform(4, 12)
    return (_waves(rng, angle, period) + _waves(rng, angle + np.pi / 2, period) + _field(rng, 8, 12)) * 2


def _hatching(rng: Random) -> Array:
    layers = [_waves(rng, rng.uniform(0, np.pi), rng.uniform(5, 14)) + _field(rng, 12) - 0.6 for _ in range(2)]
    return np.maximum(*layers) * 3


def _edges(rng: Random) -> Array:
    ink = np.maximum(_field(rng, 1.5, 2.5) - rng.uniform(2, 4), 0) * 3
    for _ in range(rng.randint(1, 8)):
        left, top = rng.randrange(-200, _WIDTH), rng.randrange(CANVAS_HEIGHT)
        corner = (left + rng.randint(60, 700), top + rng.randint(-60, 60))
        draw = rng.choice([cv2.line, cv2.line, cv2.rectangle])
        draw(ink, (left, top), corner, rng.uniform(0.4, 1), rng.randint(1, 9))
    return ink
