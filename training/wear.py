"""Wear a clean line as real books are worn, and cut it to a strip as the line finder would."""

from random import Random

import cv2
import numpy as np

from bovw.arrays import Array
from bovw.geometry import FRAME_STEP, STRIP_HEIGHT, ink_moments
from bovw.typeset import stamp
from training.compose import Line
from training.faces import OVERSAMPLING, SPREAD
from training.noise import NOISE_SHAPE, add_squares, noise

_HEIGHT = STRIP_HEIGHT * OVERSAMPLING


def wear(line: Line, neighbour: Array, rng: Random) -> tuple[Array, Array]:
    """Return the strip (0 to 1), and for each of its columns the column of the line that it shows."""
    middle, spread = ink_moments(line.ink)
    ink = line.ink.copy()
    for side in (-1, 1):
        if rng.random() < 0.3:
            stamp(ink, neighbour, -rng.randrange(100), round(side * SPREAD * rng.uniform(3.9, 5.6)))
    ink, columns = _warp(ink, line, middle, spread, rng)
    ink = wear_ink(ink.astype(np.float32) / 255, rng, gentle=line.by_hand)
    _add_damage(ink, rng)
    if rng.random() < 0.2:
        back = cv2.blur(cv2.resize(neighbour[::2, ::-2], ink.shape[::-1]), (5, 5))
        ink = np.maximum(ink, np.roll(back, rng.randrange(_HEIGHT), axis=0) * np.float32(rng.uniform(0.05, 0.4) / 255))
    return _scan(ink, rng), columns[::OVERSAMPLING]


def _warp(ink: Array, line: Line, middle: float, spread: float, rng: Random) -> tuple[Array, Array]:
    zoom = (SPREAD / max(spread, 6)) ** rng.uniform(0, 0.8) * rng.lognormvariate(0, 0.09)
    stretch = zoom * (rng.lognormvariate(0.05, 0.17) if line.by_hand else rng.lognormvariate(0, 0.1))
    stretch = min(max(stretch, 0.7), 1.6) * line.stretch
    step = FRAME_STEP * OVERSAMPLING
    width = min(max(3, round(ink.shape[1] * stretch / step)), NOISE_SHAPE[1] // step - 1) * step
    shape = (_HEIGHT, width)
    pace = np.exp(noise(rng, 12, (1, width))[0] * (0.16 if line.by_hand else 0.04))
    columns = np.cumsum(pace) * np.float32(ink.shape[1] / pace.sum())
    rows = (np.arange(_HEIGHT, dtype=np.float32)[:, None] - _HEIGHT / 2) / np.float32(zoom)
    # The line finder sets a page's strokes upright, but italic words among roman ones keep their lean.
    upright = line.slant if line.by_hand or rng.random() < 0.4 else 0
    lean = upright + rng.gauss(0, 0.17 if line.by_hand else 0.06)
    x = columns - rows * np.float32(lean)
    sway = noise(rng, 60, (1, width)) * np.float32(rng.uniform(0, 2.5))
    y = rows + np.float32(middle + rng.gauss(0, 1.5)) + sway
    if line.by_hand or rng.random() < 0.6:
        grain, amount = rng.choice([(5, 0.9), (8, 1.5), (12, 2.0)])
        amount *= rng.uniform(0.4, 1.2) if line.by_hand else rng.uniform(0.2, 0.9)
        x = cv2.scaleAdd(noise(rng, grain, shape), amount, x)
        y = cv2.scaleAdd(noise(rng, grain, shape), amount, y)
    return cv2.remap(ink, x, y, cv2.INTER_LINEAR), columns


def wear_ink(ink: Array, rng: Random, gentle: bool) -> Array:
    """Spread or starve the ink unevenly, which fills and breaks strokes."""
    if rng.random() < (0.3 if gentle else 0.08):
        return ink * (1 - np.float32(rng.uniform(0, 0.2)) * np.abs(noise(rng, 8, ink.shape)))
    if not gentle and rng.random() < 0.08:
        ink = cv2.dilate(ink, np.ones((rng.randint(1, 2), rng.randint(2, 3)), np.uint8))
    soft = cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.6, 1.4 if gentle else 2.0))
    sample = soft[::3, ::3]
    body = float((sample * sample).sum() / (sample.sum() + 1e-6)) + 1e-3
    roughness = rng.uniform(0.03, 0.3) * body
    grain = cv2.addWeighted(
        noise(rng, rng.choice([0.8, 1.5, 2.5]), ink.shape), roughness, noise(rng, 12, ink.shape), roughness / 2, 0
    )
    level, sharpness = body * rng.triangular(0.25, 1.15, 0.62), rng.choice([1.2, 2, 4, 10]) / body
    worn = (soft + grain * np.minimum(soft * np.float32(4 / body), 1) - np.float32(level)) * np.float32(sharpness)
    return np.clip(worn + np.float32(min(0.5, level * sharpness)), 0, 1)


def _add_damage(ink: Array, rng: Random) -> None:
    height, width = ink.shape
    if rng.random() < 0.25:
        for _ in range(rng.randint(1, 2 + width // 40)):
            spot = (rng.randrange(width), rng.randrange(height))
            cv2.circle(ink, spot, rng.choice([1, 1, 1, 2, 2, 3]), rng.choice([1, 1, 0.6, 0]), -1)
    if rng.random() < 0.08:
        left, top = rng.randrange(width), rng.randint(15, 35)
        ink[top : top + rng.randint(12, 36), left : left + rng.randint(6, 24)] = rng.choice([1, 1, 0])
    if rng.random() < 0.06:
        left, top = rng.randrange(-width // 2, width), rng.randint(22, 52)
        ink[top : top + rng.randint(2, 7), max(0, left) : max(0, left + 400)] = 0
    if rng.random() < 0.04:
        row = rng.choice([rng.randint(56, 76), rng.randint(2, 14)])
        cv2.line(
            ink, (rng.randrange(width), row), (rng.randrange(width), row + rng.randint(-3, 3)), 1, rng.randint(1, 3)
        )


def _scan(ink: Array, rng: Random) -> Array:
    size = (ink.shape[1] // OVERSAMPLING, STRIP_HEIGHT)
    strip = cv2.resize(ink, size, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.25:
        strip = cv2.GaussianBlur(strip, (0, 0), rng.triangular(0.4, 1.5, 0.5))
        strip /= max(float(strip.max()), 0.3)
    strip *= np.float32(rng.uniform(0.75, 1.2))
    if rng.random() < 0.03:
        add_squares(strip, rng)
    if rng.random() < 0.5:
        strip += noise(rng, rng.choice([0.4, 0.8]), strip.shape) * np.float32(rng.triangular(0, 0.13, 0))
        strip += noise(rng, 12, strip.shape) * np.float32(rng.uniform(0, 0.05))
    return np.clip(strip, 0, 1)
