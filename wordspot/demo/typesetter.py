"""Print words on worn-looking pages, and say where each word stands. The demo, tests and benchmarks use it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from bovw.arrays import Array, Box
from bovw.recognition.alphabet import RIGHT_TO_LEFT, script_of
from bovw.typeset import Typeface, stamp


@dataclass(frozen=True)
class Page:
    pixels: Array
    words: list[tuple[str, Box]]


@dataclass(frozen=True)
class Typesetter:
    """`wear` is 0 for a clean page and 1 for a badly inked one. `skew` is in degrees, and `pitch` in ems."""

    font_file: bytes
    size: int = 40
    width: int = 1200
    height: int = 1600
    pitch: float = 1.7
    wear: float = 0.6
    skew: float = 0.8

    def print(self, words: Iterable[str], seed: int = 0) -> Iterator[Page]:
        """Fill pages with the words. Those that the font can't set are left out."""
        rng, typeface = np.random.default_rng(seed), Typeface(self.font_file, self.size)
        margin = 2 * self.size
        ink, placed = np.zeros((self.height, self.width), np.uint8), list[tuple[str, Box]]()
        x, baseline = margin, margin + self.size
        for word in words:
            drawn = typeface.draw(word)
            if drawn is None or drawn.ink.shape[1] > self.width - 2 * margin:
                continue
            height, width = drawn.ink.shape
            if x + width > self.width - margin:
                x, baseline = margin, baseline + round(self.pitch * self.size)
            if baseline > self.height - margin:
                yield self._scan(ink, placed, rng)
                ink, placed, baseline = np.zeros_like(ink), [], margin + self.size
            left = self.width - x - width if script_of(word) in RIGHT_TO_LEFT else x
            stamp(ink, drawn.ink, left, baseline - drawn.baseline)
            placed.append((word, (left, baseline - drawn.baseline, width, height)))
            x += width + round(self.size * rng.uniform(0.3, 0.55))
        if placed:
            yield self._scan(ink, placed, rng)

    def _scan(self, ink: Array, placed: list[tuple[str, Box]], rng: np.random.Generator) -> Page:
        size = (self.width, self.height)

        def noise(grain: float) -> Array:
            coarse = rng.standard_normal((int(self.height / grain) + 2, int(self.width / grain) + 2), np.float32)
            return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)

        turn = cv2.getRotationMatrix2D((self.width / 2, self.height / 2), self.skew * rng.choice([-1, 1]), 1)
        soft = cv2.GaussianBlur(cv2.warpAffine(ink, turn, size).astype(np.float32) / 255, (0, 0), self.size / 45)
        uneven = self.wear * (0.13 * noise(self.size / 14) + 0.08 * noise(self.size * 2))
        printed = np.clip((soft + uneven * np.minimum(soft * 5, 1) - 0.4) * 3 + 0.5, 0, 1)
        specks = np.clip(noise(self.size / 12) - 5 + 1.6 * self.wear, 0, 0.3) * 3
        behind = cv2.blur(soft[:, ::-1], (5, 5)) * 0.15 * self.wear
        paper = 225 + self.wear * (9 * noise(self.size * 6) + 5 * noise(1.5))
        pixels = paper * (1 - 0.8 * np.maximum(np.maximum(printed, specks), behind))
        return Page(np.clip(pixels, 0, 255).astype(np.uint8), [(word, _turned(box, turn)) for word, box in placed])


def _turned(box: Box, turn: Array) -> Box:
    x, y, width, height = box
    corners = np.array([[x, y, 1], [x + width, y, 1], [x, y + height, 1], [x + width, y + height, 1]]) @ turn.T
    left, top, width, height = cv2.boundingRect(corners.astype(np.float32))
    return left, top, width, height
