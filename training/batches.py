"""Training batches: drawn print, drawn hands and real hands, end to end in one strip, with their labels."""

from random import Random

import numpy as np
import regex

from bovw.arrays import Array
from bovw.geometry import FRAME_STEP, STRIP_HEIGHT, inked_frames
from bovw.recognition.alphabet import (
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
from training.compose import Compositor, Line, Word
from training.faces import Style, load_styles
from training.hands import HandLine, distort, form_of_gap, load_hands
from training.labels import IN_SEGMENT, NO_LABEL, Batch
from training.pictures import picture_line
from training.recipes import Recipe
from training.wear import wear
from training.words import is_readable, near_miss, pick_number, pick_word

_TOKEN_NUMBER = {token: number for number, token in enumerate(TOKENS)}
_SYLLABLE = regex.compile(r"(?:\p{L}\p{M}*?\p{ccc=9}(?=\p{L}))*\X")
_PICTURE_SHARE = 0.05
_NEAR_MISS_SHARE = 0.1
_LINE_FRAMES = 100
"""About the length of a drawn line."""
_REAL_TRIES = 80
_SLACK = 1.5
"""How many frames beyond its syllable's ink a token may be read."""


def make_batch(recipe: Recipe, seed: str) -> Batch:
    rng, styles = Random(seed), load_styles()
    builder = _Builder(rng, recipe.frames)
    for by_hand, end in ((False, recipe.print_end), (True, recipe.drawn_end - _LINE_FRAMES)):
        choice = [style for style in styles.values() if style.by_hand == by_hand]
        while builder.used < end:
            if rng.random() < _PICTURE_SHARE:
                picture = picture_line(rng)
                builder.add_drawn(picture, picture.ink)
            style = rng.choices(choice, [style.share for style in choice])[0]
            builder.add_pair(_pick_texts(rng, style), style, _partner(rng, style, styles))
    for _ in range(_REAL_TRIES if recipe.reads_hands else 0):
        line = load_hands().pick(rng)
        if builder.used + (line.cut.end - line.cut.first) // FRAME_STEP < recipe.frames:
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
    def __init__(self, rng: Random, frames: int) -> None:
        self.rng, self.used, self.frames = rng, 0, frames
        self.strip = np.zeros((STRIP_HEIGHT, frames * FRAME_STEP), np.float32)
        self.inked = np.zeros(frames, bool)
        self.gaps = np.full(frames, _TOKEN_NUMBER[SPACE])
        self.gap_forms = np.full(frames, FORMS.index(SPACE))
        self.scripts = np.full(frames, NO_LABEL)
        self.densities = np.full(frames, np.nan, np.float32)
        self.twins = np.full(frames, -1, np.float32)
        self.segments: list[tuple[int, int, int, int]] = []
        self.tokens: list[tuple[int, int, int, int]] = []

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
        """A line that doesn't fit is left out."""
        strip, columns = wear(line, neighbour, self.rng)
        if self.used + strip.shape[1] // FRAME_STEP > self.frames:
            self.used = self.frames
            return {}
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
        if self.used + strip.shape[1] // FRAME_STEP > self.frames:
            return
        first, first_token = self._place(strip, sum(map(str.isalnum, tokens))), len(self.tokens)
        self.gaps[first : self.used] = IN_SEGMENT
        self.scripts[first : self.used] = np.where(self.inked[first : self.used], SCRIPTS.index("Latin"), NO_LABEL)
        self.tokens += [
            (_TOKEN_NUMBER[token], FORMS.index(form), first, self.used)
            for token, form in zip(tokens, forms, strict=True)
        ]
        self.segments.append((first, self.used, first_token, len(self.tokens)))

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
        self.segments.append((first, end, first_token, len(self.tokens)))

    def finish(self) -> Batch:
        return Batch(
            self.strip, self.inked, self.gaps, self.gap_forms, self.scripts, self.densities, np.array(self.segments),
            np.array(self.tokens), self.twins,
        )  # fmt: skip
