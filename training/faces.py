"""The catalogue of styles and faces, each face measured so that all draw at one size."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

import cv2
import numpy as np
import regex

from bovw.arrays import Array
from bovw.geometry import INK_SPREAD, ink_moments, ink_slant
from bovw.recognition.alphabet import BRAHMIC
from bovw.typeset import Glyph, Typeface, stamp
from training.folders import FONTS, HERE
from training.words import pick_word

OVERSAMPLING = 2
SPREAD = INK_SPREAD * OVERSAMPLING
_TRIAL_SIZE = 64
_MUST_HAVE = {
    "Latin": "abgkqzAQ", "Greek": "αβζψωΩ", "Cyrillic": "бжыяЖ", "Arabic": "ابعكهي", "Hebrew": "אבקת",
    "Armenian": "աբ", "Georgian": "აბ", "Thai": "กข", "Myanmar": "ကခ",
}  # fmt: skip
_MUST_HAVE |= {script: "".join(chr(ord(letter) + 0x80 * n) for letter in "अकतमि") for n, script in enumerate(BRAHMIC)}


@dataclass(frozen=True)
class Style:
    name: str
    script: str
    share: float
    languages: tuple[str | None, ...]
    families: tuple[tuple[Path, ...], ...]
    by_hand: bool = False
    pen: str | None = None

    def pick_face(self, rng: Random) -> Face:
        return load_face(rng.choice(rng.choice(self.families)), self.script, self.languages[0])


@dataclass(frozen=True)
class Face:
    """A typeface whose ink has the standard spread. `middle` is the mean row of ink from the baseline."""

    path: Path
    type: Typeface
    middle: float
    slant: float
    long_s: Array | None
    """For a face without a long s: its f with the crossbar cut."""


@cache
def load_styles(held_out: bool = False) -> dict[str, Style]:
    """Return the styles with only their training faces, or only their held-out ones."""
    tables = tomllib.loads((HERE / "styles.toml").read_text())
    is_held_out = regex.compile("|".join(tables.pop("held_out"))).match
    files = [path for path in sorted(FONTS.glob("*/*")) if bool(is_held_out(path.name)) == held_out]
    styles = {}
    for name, table in tables.items():
        families: list[tuple[Path, ...]] = []
        for family in table["families"].split():
            pattern, _, odds = family.partition("*")
            matches = regex.compile(pattern, regex.IGNORECASE).match
            found = tuple(path for path in files if matches(path.name) and _covers(path, table["script"]))
            families += [found] * int(odds or 1) if found else []
        languages = tuple(table.get("words", "").split()) or (None,)
        habits = {key: table[key] for key in ("by_hand", "pen") if key in table}
        if families:
            styles[name] = Style(name, table["script"], table["share"], languages, tuple(families), **habits)
    return styles


@cache
def load_face(path: Path, script: str, language: str | None) -> Face:
    font_file, rng = path.read_bytes(), Random(0)
    trial = Typeface(font_file, _TRIAL_SIZE)
    canvas, left = np.zeros((4 * _TRIAL_SIZE, 5000), np.uint8), 0.0
    baseline = len(canvas) // 2
    for _ in range(40):
        glyphs, advance = trial.shape(pick_word(rng, script, language)) or ([], 0.0)
        for glyph in glyphs:
            stamp(canvas, glyph.ink, round(left + glyph.pen + glyph.x), round(baseline + glyph.y))
        left += advance
    middle, spread = ink_moments(canvas)
    zoom = SPREAD / max(spread, 4)
    typeface = Typeface(font_file, _TRIAL_SIZE * zoom)
    long_s = None if script != "Latin" or typeface.has("ſ") else _cut_crossbar(typeface)
    return Face(path, typeface, (middle - baseline) * zoom, ink_slant(canvas), long_s)


def _covers(path: Path, script: str) -> bool:
    return Typeface(path.read_bytes(), 20).has(_MUST_HAVE[script])


def _cut_crossbar(typeface: Typeface) -> Array:
    letter, small = (_only_glyph(typeface, character) for character in "fx")
    bar, reach = round(small.y - letter.y), max(2, round(-small.y * 0.25))
    ink = letter.ink.copy()
    top, bottom = max(0, bar - reach // 2), min(len(ink) - 1, max(0, bar) + reach)
    stem = cv2.dilate(ink[bottom : bottom + 1], np.ones((1, 3), np.uint8))[0]
    right = int(np.flatnonzero(stem > 100).max(initial=0))
    ink[top:bottom, right + 1 :] = 0
    return ink


def _only_glyph(typeface: Typeface, character: str) -> Glyph:
    shaped = typeface.shape(character)
    assert shaped
    return shaped[0][0]
