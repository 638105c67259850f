"""Training batches: worn lines end to end on one tape, each set twice, with a label for every frame."""

from dataclasses import dataclass
from random import Random

import numpy as np
import regex

from bovw.alphabet import BRAHMIC, HYPHEN, RIGHT_TO_LEFT, SCRIPTS, SPACE, TOKENS, script_of, spell
from bovw.arrays import Array
from bovw.geometry import FRAME_STEP, STRIP_HEIGHT
from training.compose import Compositor, Line, Word
from training.faces import Style
from training.pictures import picture_line
from training.wear import wear
from training.words import is_readable, pick_word

FRAMES = 4096
IN_WORD = -1
_TOKEN_NUMBER = {token: number for number, token in enumerate(TOKENS)}
_SYLLABLE = regex.compile(r"(?:\p{L}\p{M}*?\p{ccc=9}(?=\p{L}))*\X")
_PICTURE_SHARE = 0.06
_SLACK = 1.5
"""How many frames beyond its syllable's ink a token may be read."""


@dataclass
class Batch:
    tape: Array
    gaps: Array
    """For each frame, the token of a gap or a hyphen, or IN_WORD."""
    scripts: Array
    words: Array
    """Rows of first frame, end frame, first token and end token. A word in an unread script has no tokens."""
    tokens: Array
    """Rows of token, and the first and last frame at which it may be read."""
    twins: Array
    """For each frame, where the same spot of the same word stands in its other setting, or -1."""


def make_batch(styles: dict[str, Style], seed: str) -> Batch:
    rng = Random(seed)
    builder = _Builder(rng)
    while builder.used < FRAMES:
        if rng.random() < _PICTURE_SHARE:
            picture = picture_line(rng)
            builder.add(picture, picture.ink)
        style = rng.choices(list(styles.values()), [style.share for style in styles.values()])[0]
        texts = _pick_texts(rng, style, styles)
        builder.add_pair(texts, style, _partner(rng, style, styles))
    return builder.finish()


def _partner(rng: Random, style: Style, styles: dict[str, Style]) -> Style:
    """The second setting is mostly in the same style, but a word should look like itself in any."""
    kin = [other for other in styles.values() if other.script == style.script]
    return rng.choice(kin) if rng.random() < 0.3 else style


def _pick_texts(rng: Random, style: Style, styles: dict[str, Style]) -> list[str]:
    language, texts = rng.choice(style.languages), []
    while sum(map(len, texts)) < 22:
        foreign = (
            style.script != "Latin" and "roman" in styles and rng.random() < (0.15 if style.script == "Greek" else 0.01)
        )
        text = pick_word(rng, "Latin", "en") if foreign else pick_word(rng, style.script, language)
        if language in ("de", "lat") and rng.random() < 0.2:
            text = regex.sub("^u", "v", text.replace("v", "u"))  # as printed before 1700
        if language is None or is_readable(text):
            texts.append(text)
    return texts


class _Builder:
    def __init__(self, rng: Random) -> None:
        self.rng, self.used = rng, 0
        room = FRAMES + 1200
        self.tape = np.zeros((STRIP_HEIGHT, room * FRAME_STEP), np.float32)
        self.gaps = np.full(room, _TOKEN_NUMBER[SPACE])
        self.scripts = np.full(room, -1)
        self.twins = np.full(room, -1, np.float32)
        self.words: list[tuple[int, int, int, int]] = []
        self.tokens: list[tuple[int, int, int]] = []

    def add_pair(self, texts: list[str], first: Style, second: Style) -> None:
        numbered = list(enumerate(texts))
        # A new order gives each word new neighbours, so its frames learn to leave them out.
        shuffled = self.rng.sample(numbered, len(numbered))
        lines = Compositor(self.rng, first).set(numbered), Compositor(self.rng, second).set(shuffled)
        placed = self.add(lines[0], lines[1].ink), self.add(lines[1], lines[0].ink)
        for number in placed[0].keys() & placed[1].keys():
            for here, there in ((0, 1), (1, 0)):
                (word, frames), (twin, _) = placed[here][number], placed[there][number]
                share = np.interp(frames + 0.5, word.columns, word.share)
                self.twins[frames] = np.interp(share, twin.share, twin.columns) - 0.5

    def add(self, line: Line, neighbour: Array) -> dict[int, tuple[Word, Array]]:
        strip, columns = wear(line, neighbour, self.rng)
        start, self.used = self.used, self.used + strip.shape[1] // FRAME_STEP
        self.tape[:, start * FRAME_STEP : self.used * FRAME_STEP] = strip
        on_tape = start + np.arange(len(columns)) / FRAME_STEP
        for hyphen in line.hyphens:
            first, end = np.rint(np.interp(hyphen, columns, on_tape)).astype(int)
            self.gaps[first : max(end, first + 1)] = _TOKEN_NUMBER[HYPHEN]
        placed, taken = {}, start
        for word in line.words:
            word.columns = np.interp(word.columns, columns, on_tape)
            first, end = max(round(word.columns[0]), taken + 1), min(round(word.columns[-1]), FRAMES)
            if first < end:
                self._label(word, first, end)
                placed[word.number], taken = (word, np.arange(first, end)), end
        return placed

    def _label(self, word: Word, first: int, end: int) -> None:
        self.gaps[first:end] = IN_WORD
        script, first_token = script_of(word.text), len(self.tokens)
        if script:
            self.scripts[first:end] = SCRIPTS.index(script)
        if is_readable(word.text):
            pieces = _SYLLABLE.findall(word.text) if script in BRAHMIC else list(word.text)
            if script in RIGHT_TO_LEFT and not word.text.isdigit():
                pieces.reverse()
            if "".join(map(spell, pieces)) != spell(word.text):
                pieces = [word.text]
            bounds = np.interp(np.cumsum([0, *map(len, pieces)]) / len(word.text), word.share, word.columns)
            for piece, left, right in zip(pieces, bounds, bounds[1:], strict=False):
                self.tokens += [(_TOKEN_NUMBER[t], int(left - _SLACK), int(right + _SLACK)) for t in spell(piece)]
        self.words.append((first, end, first_token, len(self.tokens)))

    def finish(self) -> Batch:
        twins = np.where(self.twins < FRAMES - 1, self.twins, -1)[:FRAMES]
        tape = self.tape[:, : FRAMES * FRAME_STEP]
        return Batch(
            tape, self.gaps[:FRAMES], self.scripts[:FRAMES], np.array(self.words), np.array(self.tokens), twins
        )
