"""Shape and draw text with HarfBuzz, which needs no system library to join Indic and Arabic letters."""

from typing import NamedTuple

import numpy as np
import uharfbuzz as hb

from bovw.arrays import Array

_DOTTED_CIRCLE = 0x25CC


class Glyph(NamedTuple):
    """A glyph's ink (0 to 255), the place of its top left corner from the pen, and its source character."""

    ink: Array
    x: float
    y: float
    pen: float
    character: int


class Drawn(NamedTuple):
    ink: Array
    baseline: int


class Typeface:
    """One font at one size, in pixels to the em."""

    def __init__(self, font_file: bytes, size: float) -> None:
        self.font = hb.Font(hb.Face(font_file))
        self._scale = size / self.font.face.upem
        self._drawn: dict[int, tuple[Array, int, int]] = {}
        self._refused = {0, self.font.get_nominal_glyph(_DOTTED_CIRCLE)}

    def has(self, text: str) -> bool:
        """Whether each character has a glyph with ink. Some fonts map letters to empty glyphs."""
        glyphs = [self.font.get_nominal_glyph(ord(character)) for character in text]
        return all(glyph and self._draw(glyph)[0].size for glyph in glyphs)

    def shape(self, word: str, features: dict[str, bool] | None = None) -> tuple[list[Glyph], float] | None:
        """Return the glyphs left to right and their advance, or None if the font can't set the word."""
        buffer = hb.Buffer()
        buffer.add_codepoints([ord(character) for character in word])
        buffer.guess_segment_properties()
        if word.isdigit():
            buffer.direction = "ltr"  # Arabic digits belong to a right-to-left script, but don't run that way
        hb.shape(self.font, buffer, features)
        glyphs, pen = [], 0.0
        for info, position in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
            if info.codepoint in self._refused:
                return None
            ink, left, top = self._draw(info.codepoint)
            x, y = left + position.x_offset * self._scale, top - position.y_offset * self._scale
            glyphs.append(Glyph(ink, x, y, pen, info.cluster))
            pen += position.x_advance * self._scale
        return glyphs, pen

    def draw(self, text: str) -> Drawn | None:
        """Return the ink of a run of text in one direction, cropped to it."""
        shaped = self.shape(text)
        inked = [glyph for glyph in shaped[0] if glyph.ink.size] if shaped else []
        if not inked:
            return None
        corners = np.rint([(glyph.y, glyph.pen + glyph.x) for glyph in inked]).astype(int)
        baseline = -int(corners[:, 0].min())
        corners -= corners.min(axis=0)
        canvas = np.zeros((corners + [glyph.ink.shape for glyph in inked]).max(axis=0), np.uint8)
        for glyph, (top, left) in zip(inked, corners, strict=True):
            stamp(canvas, glyph.ink, left, top)
        return Drawn(canvas, baseline)

    def _draw(self, glyph: int) -> tuple[Array, int, int]:
        if glyph not in self._drawn:
            raster = hb.RasterDraw()
            raster.transform = (self._scale, 0, 0, -self._scale, 0, 0)
            raster.draw_glyph(self.font, glyph)
            image = raster.render()
            left, top, width, height, stride = image.extents
            ink = np.frombuffer(image.buffer, np.uint8) if height else np.zeros(0, np.uint8)
            self._drawn[glyph] = (ink.reshape(height, stride)[:, :width].copy(), left, top)
        return self._drawn[glyph]


def stamp(canvas: Array, ink: Array, left: int, top: int) -> None:
    """Add ink to a canvas, leaving out what falls beyond it."""
    ink = ink[max(0, -top) :, max(0, -left) :]
    top, left = max(0, top), max(0, left)
    target = canvas[top : top + ink.shape[0], left : left + ink.shape[1]]
    np.maximum(target, ink[: target.shape[0], : target.shape[1]], out=target)
