"""Training batches: drawn print, drawn hands and real hands, end to end in one strip, with their labels."""

from dataclasses import dataclass
from random import Random

import numpy as np
import regex

from bovw.alphabet import (
    BRAHMIC,
    CAPITAL,
    FORMS,
    HYPHEN,
    RIGHT_TO_LEFT,
    SCRIPTS,
    SMALL,
    SPACE,
    TOKENS,
    script_of,
    spell,
)  # fmt: skip
from bovw.arrays import Array
from bovw.geometry import FRAME_STEP, STRIP_HEIGHT, inked_frames
from training.compose import Compositor, Line, Word
from training.faces import Style
from training.hands import HandLine, Hands, distort, form_of_gap
from training.pictures import picture_line
from training.wear import wear
from training.words import is_readable, near_miss, pick_number, pick_word

FRAMES = 6144
PRINT_END, DRAWN_END = 2304, 3072
"""Drawn print comes first, then drawn hands, then real ones."""
IN_SEGMENT = -1
NO_LABEL = -1
_TOKEN_NUMBER = {token: number for number, token in enumerate(TOKENS)}
_SYLLABLE = regex.compile(r"(?:\p{L}\p{M}*?\p{ccc=9}(?=\p{L}))*\X")
_PICTURE_SHARE = 0.05
_NEAR_MISS_SHARE = 0.1
_SLACK = 1.5
"""How many frames beyond its syllable's ink a token may be read."""


@dataclass
class Batch:
    strip: Array
    inked: Array
    """For each frame, whether a stroke passes through it."""
    gaps: Array
    """For each frame, the token of a gap or a hyphen, or IN_SEGMENT."""
    gap_forms: Array
    scripts: Array
    densities: Array
    """For each inked frame, the logarithm of its line's letters to an inked frame, or NaN."""
    segments: Array
    """What CTC aligns, which is a drawn word or a real line: rows of first frame, end frame, first token and end token.
    A word in an unread script has no tokens."""
    tokens: Array
    """Rows of token, form, and the first and last frame at which it may be read."""
    twins: Array
    """For each drawn frame, where the same spot of the same word stands in its other setting, or -1."""
    twin_tokens: Array
    """For each real word that comes again: rows of its first token, its twin's, and their count."""


def make_batch(styles: dict[str, Style], hands: Hands, seed: str) -> Batch:
    rng = Random(seed)
    builder = _Builder(rng)
    real = [line for _ in range(40) for line in hands.pick_pair(rng)]
    for by_hand, end in ((False, PRINT_END), (True, DRAWN_END - 100)):
        choice = [style for style in styles.values() if style.by_hand == by_hand]
        while builder.used < end:
            if rng.random() < _PICTURE_SHARE:
                picture = picture_line(rng)
                builder.add_drawn(picture, picture.ink)
            style = rng.choices(choice, [style.share for style in choice])[0]
            texts = _pick_texts(rng, style)
            if style.script == "Latin" and rng.random() < 0.3:  # so that a word looks alike in type and by hand
                texts += [word for line in real[:2] for word in line.words if word.isascii()][:3]
            builder.add_pair(texts, style, _partner(rng, style, styles))
    for line in real:
        if builder.used + (line.cut.end - line.cut.first) // FRAME_STEP < FRAMES:
            builder.add_real(line)
    return builder.finish()


def _partner(rng: Random, style: Style, styles: dict[str, Style]) -> Style:
    """The second setting is mostly in the same style, but a word should look like itself in any."""
    kin = [other for other in styles.values() if other.script == style.script]
    return rng.choice(kin) if rng.random() < 0.2 else style


def _pick_texts(rng: Random, style: Style) -> list[str]:
    language, texts = rng.choice(style.languages), list[str]()
    figures = language and rng.random() < 0.03
    while sum(map(len, texts)) < 22:
        if figures:
            text = pick_number(rng, style.script)
        elif style.script != "Latin" and rng.random() < (0.15 if style.name == "greek" else 0.01):
            text = pick_word(rng, "Latin", "en")
        else:
            text = pick_word(rng, style.script, language)
        texts.append(text)
        if language and script_of(text) == style.script and not text.isdigit() and rng.random() < _NEAR_MISS_SHARE:
            texts.append(near_miss(rng, text, style.script, language))
        texts = [text for text in texts if language is None or is_readable(text)]
    return texts


class _Builder:
    def __init__(self, rng: Random) -> None:
        self.rng, self.used = rng, 0
        self.strip = np.zeros((STRIP_HEIGHT, FRAMES * FRAME_STEP), np.float32)
        self.inked = np.zeros(FRAMES, bool)
        self.gaps = np.full(FRAMES, _TOKEN_NUMBER[SPACE])
        self.gap_forms = np.full(FRAMES, FORMS.index(SPACE))
        self.scripts = np.full(FRAMES, NO_LABEL)
        self.densities = np.full(FRAMES, np.nan, np.float32)
        self.twins = np.full(FRAMES, -1, np.float32)
        self.segments: list[tuple[int, int, int, int]] = []
        self.tokens: list[tuple[int, int, int, int]] = []
        self.first_tokens: dict[str, list[int]] = {}
        """For each word's tokens, where they begin in `tokens`."""
        self.real_words: list[tuple[str, int]] = []

    def add_pair(self, texts: list[str], first: Style, second: Style) -> None:
        numbered = list(enumerate(texts))
        # A new order gives each word new neighbours, so its frames learn to leave them out.
        shuffled = self.rng.sample(numbered, len(numbered))
        lines = Compositor(self.rng, first).set(numbered), Compositor(self.rng, second).set(shuffled)
        placed = self.add_drawn(lines[0], lines[1].ink), self.add_drawn(lines[1], lines[0].ink)
        for number in placed[0].keys() & placed[1].keys():
            for here, there in ((0, 1), (1, 0)):
                (word, frames), (twin, _) = placed[here][number], placed[there][number]
                share = np.interp(frames + 0.5, word.columns, word.share)
                self.twins[frames] = np.interp(share, twin.share, twin.columns) - 0.5

    def add_drawn(self, line: Line, neighbour: Array) -> dict[int, tuple[Word, Array]]:
        strip, columns = wear(line, neighbour, self.rng)
        start = self._place(strip, sum(len(spell(word.text)) for word in line.words))
        in_batch = start + np.arange(len(columns)) / FRAME_STEP
        for hyphen in line.hyphens:
            first, end = np.rint(np.interp(hyphen, columns, in_batch)).astype(int)
            self.gaps[first : max(end, first + 1)] = _TOKEN_NUMBER[HYPHEN]
        placed, taken = {}, start
        for word in line.words:
            word.columns = np.interp(word.columns, columns, in_batch)
            first, end = max(round(word.columns[0]), taken + 1), round(word.columns[-1])
            if first < end:
                self._label(word, first, end)
                self.gap_forms[end : self.used] = FORMS.index(form_of_gap(word.mark))
                placed[word.number], taken = (word, np.arange(first, end)), end
        return placed

    def add_real(self, line: HandLine) -> None:
        """A line that doesn't fit is left out."""
        strip, (tokens, forms) = distort(line.strip, self.rng), line.transcript
        if self.used + strip.shape[1] // FRAME_STEP > FRAMES:
            return
        first, first_token = self._place(strip, sum(map(str.isalnum, tokens))), len(self.tokens)
        self.gaps[first : self.used] = IN_SEGMENT
        self.scripts[first : self.used] = np.where(self.inked[first : self.used], SCRIPTS.index("Latin"), NO_LABEL)
        self.tokens += [
            (_TOKEN_NUMBER[token], FORMS.index(form), first, self.used)
            for token, form in zip(tokens, forms, strict=True)
        ]
        self.segments.append((first, self.used, first_token, len(self.tokens)))
        for word in regex.finditer(f"[^{SPACE}{HYPHEN}]{{2,}}", tokens):
            self.first_tokens.setdefault(word[0], []).append(first_token + word.start())
            self.real_words.append((word[0], first_token + word.start()))

    def _place(self, strip: Array, letters: int) -> int:
        start, self.used = self.used, self.used + strip.shape[1] // FRAME_STEP
        self.strip[:, start * FRAME_STEP : self.used * FRAME_STEP] = strip
        self.inked[start : self.used] = inked = inked_frames(strip * 255)
        if letters > 5 and inked.any():
            self.densities[start : self.used][inked] = np.log(letters / inked.sum())
        return start

    def _label(self, word: Word, first: int, end: int) -> None:
        self.gaps[first:end] = IN_SEGMENT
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
                for token in spell(piece):
                    form = CAPITAL if len(self.tokens) - first_token < word.capitals and token.isalpha() else SMALL
                    self.tokens.append(
                        (_TOKEN_NUMBER[token], FORMS.index(form), int(left - _SLACK), int(right + _SLACK))
                    )
            self.first_tokens.setdefault(spell(word.text), []).append(first_token)
        self.segments.append((first, end, first_token, len(self.tokens)))

    def finish(self) -> Batch:
        twin_tokens = [
            (first, self.rng.choice(others), len(word))
            for word, first in self.real_words
            if (others := [other for other in self.first_tokens[word] if other != first])
        ]
        return Batch(
            self.strip, self.inked, self.gaps, self.gap_forms, self.scripts, self.densities, np.array(self.segments),
            np.array(self.tokens), self.twins, np.array(twin_tokens, int).reshape(-1, 3),
        )  # fmt: skip
