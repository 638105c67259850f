"""An endless supply of connected hands: small letters as splines that each writer bends in their own way.

Fonts repeat a letter exactly and keep it well formed. Real hands do neither.
"""

import unicodedata
from random import Random

import cv2
import numpy as np

from bovw.arrays import Array
from bovw.typeset import Glyph
from training.letterforms import ACCENTS, HANDS

_STEPS = np.linspace(0, 1, 4, endpoint=False)[:, None] ** np.arange(4)
_CATMULL_ROM = _STEPS @ np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2
_SUBPIXEL_BITS = 3


class Pen:
    """One writer. Ink is drawn about row 0, with the spread that faces have."""

    def __init__(self, rng: Random, spread: float, hand: str) -> None:
        self._letters = HANDS[hand]
        self._rng, self._noise = rng, np.random.default_rng(rng.getrandbits(32))
        self._ascent, self._descent = rng.triangular(0.5, 2.0, 0.8), rng.uniform(0.6, 1.7)
        if hand == "kurrent":  # small bodies between long loops
            self._ascent, self._descent = rng.uniform(1.0, 2.4), rng.uniform(1.1, 2.2)
        self._height = spread / (0.3 + 0.14 * (self._ascent + self._descent))
        self._width = self._height * rng.uniform(0.9, 1.8)
        self._gap, self._lifts = rng.uniform(0.05, 0.55), rng.choice([0, 0.05, 0.15, 0.4])
        self._tremor, self._lean = rng.uniform(0.02, 0.075), rng.gauss(0.05, 0.15)
        self._thin = rng.choice([1, 1, 2])
        self._thick = self._thin + rng.choice([0, 1, 1, 1, 2])
        self._habits: dict[str, list[Array]] = {}

    def writes(self, word: str) -> bool:
        return all(part in self._letters or part in ACCENTS for part in unicodedata.normalize("NFD", word))

    def shape(self, word: str) -> tuple[list[Glyph], float]:
        """Like `Typeface.shape`. All the ink is in the first glyph; the others mark where letters start."""
        rng, left, starts = self._rng, 0.0, []
        joined = [np.array([[-rng.uniform(0.2, 0.6), rng.uniform(0, 0.3)]])] if rng.random() < 0.5 else []
        strokes = []
        for letter in word:
            body, *extras = self._form(letter)
            if joined and rng.random() < self._lifts:
                strokes.append(np.vstack(joined))
                joined = []
            starts.append(left * self._width)
            joined.append(body + np.array([left, 0]))
            strokes += [extra + np.array([left + rng.gauss(0.1, 0.15), 0]) for extra in extras]
            left += body[:, 0].max() + self._gap * rng.uniform(0.5, 1.5)
        if rng.random() < 0.6:
            joined.append(np.array([[left + rng.uniform(0, 0.3), rng.uniform(0.2, 0.7)]]))
        ink, corner = self._draw([*strokes, np.vstack(joined)])
        marks = [Glyph(ink[:0], 0, 0, start, n) for n, start in enumerate(starts) if n]
        return [Glyph(ink, corner[0], corner[1], 0, 0), *marks], left * self._width

    def _form(self, letter: str) -> list[Array]:
        if letter not in self._habits or self._rng.random() < 0.2:
            base, *accents = unicodedata.normalize("NFD", letter)
            strokes = self._rng.choice(self._letters[base])
            if accents:
                strokes = [strokes[0], *ACCENTS[accents[0]]]
            self._habits[letter] = self._bend(strokes, 0.05)
        size = np.array([self._rng.uniform(0.85, 1.15), self._rng.uniform(0.82, 1.15)])
        return [stroke * size for stroke in self._bend(self._habits[letter], self._tremor)]

    def _bend(self, strokes: list[Array], amount: float) -> list[Array]:
        """Shift points by a smooth function of their place, so that sharp turns stay sharp."""
        waves = self._noise.normal(0, 1, (3, 2)) * [[4], [2.5], [9]]
        return [stroke + 1.4 * amount * np.sin(stroke @ waves[:2] + waves[2]) for stroke in strokes]

    def _draw(self, strokes: list[Array]) -> tuple[Array, Array]:
        curves = []
        for stroke in strokes:
            x, y = stroke.T
            y = y + np.maximum(y - 1, 0) * (self._ascent - 1) + np.minimum(y, 0) * (self._descent - 1)
            points = np.column_stack([x * self._width + y * self._lean * self._height, (0.55 - y) * self._height])
            spans = np.clip(np.arange(len(points) - 1)[:, None] + np.arange(-1, 3), 0, len(points) - 1)
            curves.append(np.vstack([(_CATMULL_ROM @ points[spans]).reshape(-1, 2), points[-1:]]))
        everything = np.vstack(curves)
        corner = everything.min(axis=0) - 4
        ink = np.zeros((everything.max(axis=0) - corner + 4).astype(int)[::-1], np.uint8)
        curves = [((curve - corner) * 2**_SUBPIXEL_BITS).astype(np.int32) for curve in curves]
        segments = np.vstack([np.stack([curve[:-1], curve[1:]], axis=1) for curve in curves])
        downwards = segments[segments[:, 1, 1] - segments[:, 0, 1] > 4]
        cv2.polylines(ink, curves, False, self._rng.randint(130, 255), self._thin, cv2.LINE_AA, _SUBPIXEL_BITS)
        cv2.polylines(ink, list(downwards), False, 255, self._thick, cv2.LINE_8, _SUBPIXEL_BITS)
        return ink, corner
