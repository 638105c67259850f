"""Made-up photographs for the text detector: signs and stones with writing, and clutter without."""

from random import Random

import cv2
import numpy as np

from bovw.arrays import Array
from bovw.layout.ink import resize
from bovw.photographs.windows import CELL, ROWS, TEXT_HEIGHT
from training.faces import Style
from training.words import pick_word

_SIDE, _SIGN_SHAPE = 256, ((ROWS + 6) * CELL, 144)
_FINE = 2
"""Scenes are drawn this much larger, and then reduced as a camera would."""


def sign(styles: list[Style], seed: str, misplaced: bool = False) -> Array:
    """A line of text through the middle, at the detector's size, or if `misplaced` well off it or much larger."""
    rng, noise = Random(seed), np.random.default_rng(Random(seed).getrandbits(64))
    height, width = (_FINE * side for side in _SIGN_SHAPE)
    size, middle = TEXT_HEIGHT * _FINE * rng.uniform(0.84, 1.18), height / 2 + _FINE * rng.uniform(-2.2, 2.2)
    if misplaced and rng.random() < 0.5:
        middle += rng.choice([-1, 1]) * size * rng.uniform(0.62, 1)
    elif misplaced:
        size *= rng.choice([rng.uniform(2.1, 5), rng.uniform(0.2, 0.45)])
    style = rng.choices(styles, [style.share * (4 if style.script == "Latin" else 1) for style in styles])[0]
    ink, pitch = np.zeros((height, width), np.float32), size * rng.uniform(1.2, 2)
    for line in (0, *(side for side in (-1, 1) if rng.random() < 0.4 and not misplaced)):
        drawn = _line(style, rng)
        zoom = size / len(drawn)
        drawn = resize(drawn, zoom)
        shear, stretch, tilt = rng.gauss(0, 0.06), rng.lognormvariate(0, 0.2), rng.gauss(0, 0.025)
        top = middle + line * pitch - len(drawn) / 2 - tilt * width / 2
        placing = np.array([[stretch, shear, rng.uniform(-10, 25)], [tilt, 1, top]])
        ink = np.maximum(ink, cv2.warpAffine(drawn, placing, (width, height)) / np.float32(255))
    page_map = cv2.resize(_clutter(rng, noise), None, fx=(zoom := rng.uniform(1, 4)), fy=zoom)[:height, :width]
    page_map = page_map * rng.choice([0.02, 0.05, 0.1, 0.3])
    if rng.random() < 0.35:  # the edge of the sign
        edge = round(middle + size * rng.uniform(0.65, 1.1))
        page_map[edge : edge + rng.choice([3, 8, height])] += rng.uniform(-1, 1)
    if rng.random() < 0.12:  # cut in stone, and lit from one side
        ink = 0.4 * ink + np.roll(ink, (rng.randint(1, 3), rng.randint(-2, 2)), (0, 1)) - ink
    return _photographed(page_map + ink * rng.choice([-1, 1]), rng, noise)


def clutter(seed: str) -> Array:
    rng, noise = Random(seed), np.random.default_rng(Random(seed).getrandbits(64))
    scene = _clutter(rng, noise)
    for _ in range(rng.randint(0, 2)):
        shown = cv2.GaussianBlur((_clouds(noise, rng.uniform(2, 3)) > rng.uniform(0, 1)).astype(np.float32), (3, 3), 0)
        scene += shown * (_clutter(rng, noise) * rng.choice([0.05, 0.5, 1]) + rng.uniform(-0.7, 0.7) - scene)
    return _photographed(scene, rng, noise)


def _line(style: Style, rng: Random) -> Array:
    while True:
        face, case = style.pick_face(rng), rng.choice([str.upper, str.upper, str.title, str.title, str.lower])
        words = [case(pick_word(rng, style.script, rng.choice(style.languages))) for _ in range(8)]
        if drawn := face.type.draw(rng.choice(["", " "]).join(words[:2]) + " " + " ".join(words[2:])):
            ink = np.pad(drawn.ink[:, : 14 * len(drawn.ink)], 2)
            ink = cv2.dilate(ink, np.ones((rng.choice([1, 1, 2, 3, 4]),) * 2, np.uint8))
            rows = np.flatnonzero(ink.mean(axis=1) > rng.choice([0.5, 6]))
            if len(rows) > 8:
                return ink[max(0, rows[0] - 1) : rows[-1] + 2]


def _photographed(scene: Array, rng: Random, noise: np.random.Generator) -> Array:
    scene = resize(cv2.GaussianBlur(scene, (0, 0), rng.choice([0.3, 0.3, 0.8, 1.5])), 1 / _FINE)
    grey = (scene - (scene.max() + scene.min()) / 2) * 25 * 9 ** rng.random() ** 0.6 + 128
    return np.clip(grey + noise.normal(0, rng.uniform(0, 3), grey.shape), 0, 255).astype(np.uint8)


def _clouds(noise: np.random.Generator, roughness: float, stretch: float = 1) -> Array:
    """Noise whose strength falls as a power of frequency, as in nature."""
    side = _FINE * _SIDE
    frequency = np.hypot(np.fft.fftfreq(side)[:, None] * stretch, np.fft.rfftfreq(side)) + 2 / side
    field = np.fft.irfft2(np.exp(2j * np.pi * noise.random(frequency.shape)) / frequency**roughness)
    return np.asarray((field - field.mean()) / field.std(), np.float32)


def _clutter(rng: Random, noise: np.random.Generator) -> Array:
    scene = rng.choice([_heap, _heap, _heap, _blots, _blots, _twigs, _stripes, _facade, _facade])(rng, noise)
    side, turn = len(scene), rng.choice([0, 0, 90, rng.uniform(0, 180)]) + rng.gauss(0, 3)
    placing = cv2.getRotationMatrix2D((side / 2, side / 2), turn, rng.uniform(0.7, 1.5))
    scene = cv2.warpAffine(scene, placing, (side, side), borderMode=cv2.BORDER_REFLECT)
    return scene + _clouds(noise, rng.uniform(0.8, 1.8)) * rng.choice([0.01, 0.05, 0.15])


def _heap(rng: Random, noise: np.random.Generator) -> Array:
    """Things of all sizes that hide one another: leaves, stones, crowds."""
    side, least, thin = _FINE * _SIDE, rng.uniform(2, 14), rng.choice([1, 0.5, 0.25])
    scene, boxy, angle = np.zeros((side, side), np.float32), rng.random(), rng.choice([0, 0, 1, 1, 0.15])
    band = rng.choice([side, side, rng.uniform(10, 40)])
    for _ in range(int(rng.choice([0.1, 0.5, 1]) * side**2 / least**2 / 8) + 10):
        size, x, y = least * min(rng.paretovariate(2), 20), rng.uniform(0, side), rng.uniform(0, side)
        y = y if band == side else y // (3 * band) * 3 * band + rng.uniform(0, band / 2)
        shape = (x, y), (2 * size * rng.uniform(thin / 2, 1), 2 * size), angle * rng.uniform(-90, 90)
        if rng.random() < boxy:
            cv2.fillConvexPoly(scene, cv2.boxPoints(shape).astype(np.int32), rng.random())
        else:
            cv2.ellipse(scene, shape, rng.random(), rng.choice([-1] * 12 + [2]))
    return scene


def _blots(rng: Random, noise: np.random.Generator) -> Array:
    """Foliage, rock, fur and ripples."""
    field = cv2.GaussianBlur(_clouds(noise, rng.uniform(0, 1.6), rng.lognormvariate(0, 0.6)), (0, 0), rng.uniform(1, 5))
    field = field / field.std() - rng.uniform(0, 1)
    return np.asarray(np.tanh((np.abs(field) - 0.5 if rng.random() < 0.25 else field) * rng.choice([0.5, 1, 4])) / 2)


def _twigs(rng: Random, noise: np.random.Generator) -> Array:
    """Grass, trunks, branches and legs."""
    side, length, scatter = _FINE * _SIDE, rng.uniform(4, 30), rng.choice([0.03, 0.2, 0.5, 3])
    scene, thickest, dark = np.zeros((side, side), np.float32), rng.randint(1, 9), rng.choice([0, 0.8])
    for _ in range(int(rng.uniform(1000, 20_000) / length)):
        turns = rng.gauss(0, scatter) + np.cumsum(noise.normal(0, min(scatter, 0.5), 4))
        path = np.cumsum(np.column_stack([np.sin(turns), np.cos(turns)]) * length, axis=0) + noise.uniform(0, side, 2)
        cv2.polylines(scene, [path.astype(np.int32)], False, rng.uniform(dark, 1), rng.randint(1, thickest))
    return scene


def _stripes(rng: Random, noise: np.random.Generator) -> Array:
    """Hides, cloth and folds."""
    phase = np.arange(_FINE * _SIDE, dtype=np.float32) / rng.uniform(1.5, 8)
    phase = phase + _clouds(noise, rng.uniform(1.8, 3)) * rng.choice([0.5, 2, 6])
    return np.asarray(np.tanh(np.sin(phase) * rng.uniform(1, 5) + rng.uniform(-1, 1)) / 2)


def _facade(rng: Random, noise: np.random.Generator) -> Array:
    """Windows, bricks, railings, arches and keys."""
    side, across, down = _FINE * _SIDE, rng.uniform(8, 60), rng.uniform(20, 90)
    scene, unevenness = np.zeros((side, side), np.float32), rng.choice([0, 0.1, 0.5])
    width, height, bond = across * rng.uniform(0.2, 0.9), down * rng.uniform(0.3, 0.92), rng.choice([0, 0, 0.5])
    outline, rounded, barred = rng.choice([-1, -1, 2, 4]), rng.random() < 0.3, rng.random() < 0.3
    for row, y in enumerate(np.arange(0, side, down)):
        for x in np.arange(row * bond % 1 * across, side, across):
            left, top, grey = int(x + rng.gauss(0, unevenness * 4)), int(y), 1 - abs(rng.gauss(0, unevenness))
            right, bottom = int(left + width * rng.lognormvariate(0, unevenness)), int(y + height)
            if rounded:
                cv2.ellipse(scene, (((left + right) / 2, y + height / 2), (right - left, height), 0), grey, outline)
            cv2.rectangle(scene, (left, top + int(rounded * height / 2)), (right, bottom), grey, outline)
            if barred:
                cv2.drawMarker(scene, ((left + right) // 2, (top + bottom) // 2), 0, cv2.MARKER_CROSS, int(down), 2)
    return scene
