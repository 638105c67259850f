"""Real handwritten lines: their transcriptions as tokens, their odds of being drawn, and their distortions."""

import json
import unicodedata
from collections import Counter
from functools import cache
from itertools import accumulate
from random import Random
from typing import NamedTuple

import cv2
import numpy as np
import regex

from bovw.arrays import Array
from bovw.geometry import FRAME_STEP, STRIP_HEIGHT
from bovw.recognition.alphabet import CAPITAL, FORMS, HYPHEN, HYPHENS, SMALL, SPACE, TOKENS, spell
from training.cutting import STRIP_TABLE, STRIPS, CutLine
from training.noise import add_squares, noise

_EDITORS_MARKS = regex.compile(r"[<>\[\]⟦⟧{}\p{Co}�]|\b[xX]{3}\b|\(\?\)")
"""Insertions, deletions and guesses: the ink on such a line is not what its text says."""
_SAME_MARK = str.maketrans("’‘ʼ`“”„–―…", "''''\"\"\"——.")
_WIDTHS = (3 * FRAME_STEP, 1400)
_WRITER_POWER = 0.65
"""A writer's odds grow as this power of their lines, so that many hands count for more than many pages."""


class Transcript(NamedTuple):
    tokens: str
    """With a gap at each end."""
    forms: str
    """One for each token."""


class HandLine(NamedTuple):
    cut: CutLine
    transcript: Transcript

    @property
    def strip(self) -> Array:
        return np.ascontiguousarray(_strips()[self.cut.first : self.cut.end].T)


def form_of_gap(marks: str) -> str:
    return next((mark for mark in marks.translate(_SAME_MARK) if mark in FORMS[3:]), SPACE)


def transcribe(text: str) -> Transcript | None:
    """Return None for a line that can't be trusted, or that has a letter with no token."""
    text = unicodedata.normalize("NFC", text.replace("^", "")).strip()
    if _EDITORS_MARKS.search(text):
        return None
    text = regex.sub(rf"(?<=\w)\s?[{HYPHENS}=]$|(?<=\w)[{HYPHENS}](?=\w)", "\0", text)
    tokens, forms = "", ""
    for word, gap in regex.findall(
        r"(\0|[[\p{L}\p{M}\p{N}]--[ʼʻ]]+)|([^\p{L}\p{M}\p{N}\0]+|[ʼʻ])", f" {text} ", regex.V1
    ):
        if gap and not tokens.endswith(SPACE):
            tokens, forms = tokens + SPACE, forms + form_of_gap(gap)
        elif word == "\0":
            tokens, forms = tokens + HYPHEN, forms + SPACE
        else:
            for letter in word:
                spelled = "".join(t for t in spell(letter) if t in TOKENS or not regex.match(r"\p{Inherited}", t))
                tokens, forms = tokens + spelled, forms + (CAPITAL if letter.isupper() else SMALL) * len(spelled)
    readable = tokens.strip() and set(tokens) <= set(TOKENS) and SPACE * 2 not in tokens
    return Transcript(tokens, forms) if readable and not regex.search(r"\p{Greek}|\p{Hebrew}", tokens) else None


@cache
def _strips() -> Array:
    return np.asarray(np.load(STRIPS, mmap_mode="r"))


@cache
def load_lines(held_out: bool) -> list[HandLine]:
    cuts = (CutLine(**row) for row in json.loads(STRIP_TABLE.read_text()) if row["held_out"] == held_out)
    fitting = (cut for cut in cuts if _WIDTHS[0] <= cut.end - cut.first <= _WIDTHS[1])
    return [HandLine(cut, transcript) for cut in fitting if (transcript := transcribe(cut.text))]


class Hands:
    """Draws training lines at random."""

    def __init__(self) -> None:
        self._lines = load_lines(held_out=False)
        by_writer = Counter(line.cut.writer for line in self._lines)
        # Printed headings come again on every page of a register.
        by_text = Counter(line.transcript.tokens for line in self._lines)
        odds = [
            line.cut.weight * by_writer[line.cut.writer] ** (_WRITER_POWER - 1) / by_text[line.transcript.tokens] ** 0.7
            for line in self._lines
        ]
        self._sums = list(accumulate(odds))

    def pick(self, rng: Random) -> HandLine:
        return rng.choices(self._lines, cum_weights=self._sums)[0]


load_hands = cache(Hands)


def distort(strip: Array, rng: Random) -> Array:
    """Return a strip (0 to 255) as another writer, pen and scanner might have left it (0 to 1)."""
    # A few lines stay as narrow as the first cut leaves a dense hand, whose width must then be judged.
    stretch = rng.uniform(0.45, 0.8) if rng.random() < 0.06 else rng.lognormvariate(0, 0.13)
    used = int(np.flatnonzero(strip.any(axis=0)).max(initial=0)) + rng.randint(2, 12)
    shape = (STRIP_HEIGHT, max(3, round(used * stretch / FRAME_STEP)) * FRAME_STEP)
    pace = np.exp(noise(rng, 12, (1, shape[1]))[0] * 0.14)
    columns = np.cumsum(pace) * np.float32(used / pace.sum())
    rows = (np.arange(STRIP_HEIGHT, dtype=np.float32)[:, None] - STRIP_HEIGHT / 2) / np.float32(
        rng.lognormvariate(0, 0.11)
    )
    x = columns - rows * np.float32(rng.gauss(0, 0.17))
    y = (
        rows
        + np.float32(STRIP_HEIGHT / 2 + rng.gauss(0, 1))
        + noise(rng, 60, (1, shape[1])) * np.float32(rng.uniform(0, 1.6))
    )
    grain, amount = rng.choice([(2.5, 0.5), (5, 0.9), (8, 1.3)])
    x = cv2.scaleAdd(noise(rng, grain, shape), amount * rng.random(), x)
    y = cv2.scaleAdd(noise(rng, grain, shape), amount * rng.random(), y)
    ink = cv2.remap(strip, x, y, cv2.INTER_CUBIC).astype(np.float32) / 255
    return np.clip(_another_pen(ink, rng), 0, 1)


def _another_pen(ink: Array, rng: Random) -> Array:
    chance = rng.random()
    if chance < 0.3:
        nib = np.ones(rng.choice([(1, 2), (2, 1), (2, 2)]), np.uint8)
        share = rng.uniform(0.3, 1.0 if chance < 0.17 else 0.7)
        ink = cv2.addWeighted((cv2.dilate if chance < 0.17 else cv2.erode)(ink, nib), share, ink, 1 - share, 0)
    elif chance < 0.45:
        ink = cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.4, 1.0))
    ink = cv2.pow(ink / max(float(ink.max()), 0.5), rng.lognormvariate(0, 0.3)) * np.float32(rng.uniform(0.6, 1.25))
    if rng.random() < 0.3:
        ink *= 1 - np.float32(rng.uniform(0, 0.3)) * np.abs(noise(rng, rng.choice([2.5, 12]), ink.shape))
    if rng.random() < 0.1:
        add_squares(ink, rng)
    if rng.random() < 0.15:
        for _ in range(1 + ink.shape[1] // 150):
            left, top = rng.randrange(ink.shape[1]), rng.randrange(STRIP_HEIGHT)
            ink[top : top + rng.randint(3, 14), left : left + rng.randint(2, 8)] = rng.choice([0, 0, 0.8])
    if rng.random() < 0.35:
        ink += noise(rng, rng.choice([0.4, 0.8, 1.5]), ink.shape) * np.float32(rng.triangular(0, 0.08, 0))
    return ink
