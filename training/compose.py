"""Set words as a clean line, the way printers and scribes did, and note where each letter stands."""

import itertools
from dataclasses import dataclass
from random import Random

import numpy as np
import regex

from bovw.arrays import Array
from bovw.geometry import FRAME_STEP, FRAMES_A_LETTER
from bovw.recognition.alphabet import BRAHMIC, RIGHT_TO_LEFT, script_of, spell
from bovw.typeset import Glyph, stamp
from training.faces import OVERSAMPLING, SPREAD, Face, Style, load_styles
from training.pen import Pen

CANVAS_HEIGHT = 112
_MOST_WIDTH = 2600
_MARKS = {
    "Arabic": '،،..؛:؟()«»"!',
    "Devanagari": "।।।॥,,()'‘’—=*",
    "Greek": ",,,..·;’’()[]:",
    "nastaliq": "،،۔۔۔؟()",
    "Hebrew": ",,..:;()?־־־",
    "blackletter": "////,.:;()?",
}
_PLAIN_MARKS = ",,,,,...;:?!()'\"’‘“”—&*†§[]"
_Shaped = tuple[list[Glyph], float]


@dataclass
class Word:
    """`share` runs from 0 to 1 over the word's characters, left to right; `columns` says where each stands."""

    text: str
    number: int
    share: Array
    columns: Array
    capitals: int
    """How many of its first letters are capitals."""
    mark: str = ""
    """The punctuation to its right."""


@dataclass
class Line:
    ink: Array
    words: list[Word]
    hyphens: list[tuple[float, float]]
    slant: float
    by_hand: bool
    stretch: float = 1.0


class Compositor:
    """Sets one line in one face, with habits drawn at random."""

    def __init__(self, rng: Random, style: Style) -> None:
        self.rng, self.style, self.face = rng, style, style.pick_face(rng)
        self.by_hand = style.by_hand
        self.pen = Pen(rng, SPREAD, style.pen) if style.pen else None
        self.old = rng.random() < {"blackletter": 0.9, "kurrent": 1, "roman": 0.45}.get(style.name, 0.2)
        self.capitals = not self.by_hand and style.name != "blackletter" and rng.random() < 0.05
        self.pointed = rng.random() < 0.15
        self.features = {name: rng.random() < odds for name, odds in self._feature_odds().items()}
        joined = self.by_hand or style.script in ("Arabic", "Devanagari", "Bengali", "Gurmukhi")
        self.tracking = rng.gauss(0, 0.3) if joined else rng.gauss(0.3, 1.3)
        self.space = SPREAD * rng.choice([0.7, 1.0, 1.2, 1.4, 1.6, 2.0, 2.8])
        if style.name == "nastaliq":
            self.space = SPREAD * rng.choice([0.2, 0.35, 0.5, 0.8, 1.2])
        if not joined and rng.random() < (0.4 if self.capitals and style.script not in BRAHMIC else 0.04):
            self.tracking = rng.uniform(4, 20 if self.capitals else 11)
            self.space = self.tracking + SPREAD * rng.uniform(1.8, 3.2)
        # Southern types often set a joined consonant low and to the right, in a gap of its own.
        self.subscript_gap = rng.uniform(4, 20) if style.script in ("Kannada", "Telugu") and rng.random() < 0.5 else 0
        self.space += self.subscript_gap / 2
        self.unrest = rng.choice([0, 0.4, 0.8, 1.2])
        self.ink = np.zeros((CANVAS_HEIGHT, _MOST_WIDTH), np.uint8)
        self.left = rng.uniform(12, 28)

    def _feature_odds(self) -> dict[str, float]:
        if self.style.script not in ("Latin", "Greek", "Cyrillic"):
            return {"dlig": 0.5} | {f"ss0{n}": 0.1 for n in range(1, 5)}
        small_capitals = 0 if self.by_hand else 0.04
        return {"liga": 0.8, "dlig": 0.3, "hlig": 0.3, "onum": 0.5, "salt": 0.1, "smcp": small_capitals}

    def set(self, texts: list[tuple[int, str]]) -> Line:
        words, hyphens = [], []
        for number, text in texts:
            face = self._face_for(text)
            if self.left > _MOST_WIDTH - 900 or not (word := self._set_word(number, text, face)):
                continue
            words.append(word)
            hyphens += self._set_gap(word)
        slant = 0.0 if self.pen else self.face.slant
        ink = self.ink[:, : int(self.left) + 10]
        return Line(ink, words, hyphens, slant, self.by_hand, self._stretch(words))

    def _set_gap(self, word: Word) -> list[tuple[float, float]]:
        """Set what follows a word, and return the columns of any hyphen."""
        rng, chance, hyphens = self.rng, self.rng.random(), []
        if word.text.isdigit() and chance > 0.7:  # as in 3.213,00
            word.mark = rng.choice(".,")
            self._set_mark(word.mark)
            self.left += self.space * (rng.random() < 0.4)
            return []
        if chance < 0.05:
            hyphens = self._set_mark(rng.choice("-⸗=" if self.style.name in ("blackletter", "kurrent") else "-"))
        elif chance < 0.25:
            marks = _MARKS.get(self.style.name) or _MARKS.get(self.style.script, _PLAIN_MARKS)
            self.left += rng.choice([0, 0, 0.6]) * self.space
            mark = rng.choice(marks)
            word.mark = mark if self._set_mark(mark) else ""
        elif chance < 0.26:  # dot leaders
            word.mark, pitch = ".", rng.uniform(0, 1.5) * SPREAD
            for _ in range(rng.randint(3, 9)):
                self.left += pitch
                self._set_mark(".")
        elif chance < 0.275:  # the rule of a table
            self.left += self.space * rng.uniform(0.2, 1)
            self.ink[:, round(self.left) : round(self.left) + rng.randint(1, 4)] = rng.randint(120, 255)
        if word.mark != "־" and (chance > 0.25 or rng.random() < 0.75):
            self.left += self.space * rng.uniform(0.75, 1.3)
        return hyphens

    def _stretch(self, words: list[Word]) -> float:
        """Pages that are hard to read are cut again at a set number of frames a letter."""
        if not words or self.rng.random() > (0.8 if self.by_hand else 0.6 if self.style.name == "nastaliq" else 0.05):
            return 1.0
        frames = sum(np.ptp(word.columns) for word in words) / (FRAME_STEP * OVERSAMPLING)
        return float(np.clip(FRAMES_A_LETTER * sum(len(spell(word.text)) for word in words) / frames, 0.7, 2))

    def _face_for(self, text: str) -> Face:
        foreign = script_of(text) == "Latin" and self.style.script != "Latin"
        if foreign or (self.style.name in ("roman", "blackletter") and self.rng.random() < 0.06):
            return load_styles()["roman"].pick_face(self.rng)
        return self.face

    def _set_word(self, number: int, text: str, face: Face) -> Word | None:
        written = self._as_written(text, face)
        shaped = self._shape(written, face) or self._shape(written := text, face)
        if not shaped or shaped[1] < 4:
            return None
        glyphs, advance = shaped
        backwards = script_of(text) in RIGHT_TO_LEFT and not text.isdigit()
        starts = sorted({glyph.character for glyph in glyphs} | {len(written)})
        ends = dict(itertools.pairwise(starts))
        share, columns, character, rise = [], [], -1, 0.0
        sag = self.rng.gauss(0, 2 if self.by_hand else 0.5)
        for glyph in glyphs:
            if glyph.character != character:
                character, rise = glyph.character, sag + self.rng.gauss(0, self.unrest)
                self.left += self.tracking + self.rng.gauss(0, self.unrest * 0.6)
                share.append(1 - ends[character] / len(written) if backwards else character / len(written))
                columns.append(self.left + glyph.pen)
            if self.subscript_gap and glyph.ink.size and glyph.y > -3:
                gap = self.subscript_gap * self.rng.uniform(0.6, 1.1)
                glyph, self.left = (glyph._replace(x=glyph.x - gap * self.rng.uniform(0.2, 0.7)), self.left + gap)
            self._stamp(glyph, face, rise)
        self.left += advance
        capitals = len(spell(text)) if written.isupper() else int(written[0].isupper())
        return Word(text, number, np.array([*share, 1]), np.maximum.accumulate([*columns, self.left]), capitals)

    def _shape(self, written: str, face: Face) -> _Shaped | None:
        if self.pen and self.pen.writes(written):
            return self._on_baseline(self.pen.shape(written), face, 0, 0)
        if self.pen and written[1:] and self.pen.writes(written[1:]) and (first := face.type.shape(written[0])):
            glyphs, advance = self._on_baseline(self.pen.shape(written[1:]), face, first[1], 1)
            return first[0] + glyphs, first[1] + advance
        if face.long_s is None or "ſ" not in written:
            return face.type.shape(written, self.features)
        shaped = face.type.shape(written.replace("ſ", "f"), {"liga": False, "calt": False})
        return shaped and (
            [glyph._replace(ink=face.long_s) if written[glyph.character] == "ſ" else glyph for glyph in shaped[0]],
            shaped[1],
        )

    @staticmethod
    def _on_baseline(shaped: _Shaped, face: Face, pen: float, character: int) -> _Shaped:
        moved = [Glyph(g.ink, g.x, g.y + face.middle, g.pen + pen, g.character + character) for g in shaped[0]]
        return moved, shaped[1]

    def _as_written(self, text: str, face: Face) -> str:
        """Return one of the ways to write the word that fold to the same spelling."""
        rng, script = self.rng, script_of(text)
        if script in BRAHMIC:  # a non-joiner shows the virama in place of a conjunct
            return regex.sub(r"(?<!^.?|[रরરରರ])\p{ccc=9}(?=.)", lambda m: m[0] + "\u200c" * (rng.random() < 0.06), text)
        if script == "Arabic":
            if self.pointed or rng.random() < 0.1:
                text = regex.sub(r"\p{L}", lambda m: m[0] + rng.choice([*"َُِّْ", "", "", "", "", ""]), text)
            if rng.random() < 0.15:
                text = regex.sub("[بتثجحخسشصعفقكمنهي](?=\\p{L})", lambda m: m[0] + "ـ" * rng.choice([0, 0, 1, 2]), text)
            return regex.sub("ي$", "ى", text) if self.old else regex.sub("ا$", rng.choice(["ا", "ا", "اً"]), text)
        if script == "Hebrew":
            return regex.sub(".", lambda m: m[0] + rng.choice("ְִֵֶַָֹּ"), text) if self.pointed else text
        if self.capitals or (rng.random() < 0.015 and not self.by_hand):
            return text.upper()
        if rng.random() < (0.3 if self.style.name in ("blackletter", "kurrent") else 0.18):
            text = text.capitalize()
        if self.style.name == "kurrent":
            return regex.sub("s(?=.)", "ſ", text).replace("ß", "ſs")
        if self.old and script == "Latin":
            text = regex.sub("s(?=s)" if self.by_hand else "s(?=.)", "ſ", text)
            for modern, old in (("ae", "æ"), ("oe", "œ"), ("ſs", "ß"), ("ä", "aͤ"), ("ö", "oͤ"), ("ü", "uͤ")):
                if modern in text and not self.by_hand and rng.random() < 0.6 and face.type.has(old):
                    text = text.replace(modern, old)
            if self.style.name == "blackletter" and rng.random() < 0.3 and face.type.has("ꝛ"):
                text = regex.sub("(?<=[obdhp])r", "ꝛ", text)
        if script == "Greek":
            for usual, other in zip("θκφρβ", "ϑϰϕϱϐ", strict=True):
                if usual in text and rng.random() < (0.4 if usual in "θκ" else 0.15) and face.type.has(other):
                    text = text.replace(usual, other)
        return text

    def _set_mark(self, mark: str) -> list[tuple[float, float]]:
        face = self.face if self.face.type.has(mark) else load_styles()["roman"].pick_face(self.rng)
        if not face.type.has(mark) or not (shaped := face.type.shape(mark)):
            self.left += self.space
            return []
        for glyph in shaped[0]:
            self._stamp(glyph, face, 0)
        self.left += shaped[1]
        return [(self.left - shaped[1], self.left)]

    def _stamp(self, glyph: Glyph, face: Face, rise: float) -> None:
        if glyph.ink.size:
            top = CANVAS_HEIGHT / 2 - face.middle + glyph.y + rise
            stamp(self.ink, glyph.ink, round(self.left + glyph.pen + glyph.x), round(top))
