"""One shard's part in a search: vote, align, and hand out frames. What it says never depends on other shards."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from bovw.alphabet import SPACE, unspell
from bovw.arrays import Array, Arrays, Box
from bovw.frames import looks
from bovw.frames.aligning import align
from bovw.frames.model import Model
from bovw.frames.polls import Order
from bovw.frames.readings import Chain, letters_in
from bovw.frames.spans import Ground, Span, boxes_of, frames_under, snap, track_of
from bovw.kernels import kernel
from bovw.layout.strips import BLOCK
from bovw.postings import Postings, blank_tally, count_below, vote

_CELL_SHIFT = 2
_NO_LOOKS = np.zeros((0, looks.SIZE), np.float32)
_NO_CHAIN = Chain(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32), np.zeros(0, bool))


class Probe(NamedTuple):
    """What to align. The typed text, or else the look, places each match, and the other is measured there."""

    looks: Array = _NO_LOOKS
    chain: Chain = _NO_CHAIN
    typed: bool = False
    script: int = -1
    open_start: bool = False
    open_end: bool = False


class Frames(NamedTuple):
    looks: Array
    readings: Array


class TapeShard:
    def __init__(self, arrays: Arrays, model: Model) -> None:
        self._arrays, self._model, self._ground = arrays, model, Ground.of(arrays)
        self._codes, self._readings = arrays["codes"], arrays["readings"]
        self._books, self._pages, self._letters = arrays["book_starts"], arrays["page_starts"], arrays["letters_before"]
        self._postings = Postings.of(arrays, "postings"), Postings.of(arrays, "letter_postings")
        self._tape = (self._codes, self._readings, model.codebook, self._ground.firsts, arrays["strips/scripts"])

    def vote(self, orders: list[Order], count: int, allowed: Array) -> list[Array]:
        """For each order, return rows of place, votes and book."""
        tally, tables = blank_tally(self._cells), []
        for ballot, by_letters, _, _ in orders:
            bounds, shift = (self._book_letters, 0) if by_letters else (self._books, _CELL_SHIFT)
            tables.append(vote(*self._postings[by_letters], ballot, shift, bounds, allowed, count, tally))
        return tables

    def everywhere(self, allowed: Array) -> Array:
        """Every book as one candidate: what the index saves us from."""
        books = np.flatnonzero(allowed)
        return np.column_stack([self._books[books], self._books[books + 1], books, np.zeros_like(books)])

    def align(self, probe: Probe, candidates: Array) -> Array:
        """A candidate is a row of first place, end, book, and whether these count letters or frames.

        Returns rows of first frame, end, book, page, look cost and reading cost, no two overlapping.
        """
        spans = _in_frames(candidates, self._letters, self._books)
        return align(spans, *self._tape, self._books, self._pages, probe.looks, *probe.chain, *probe[2:])

    def frames(self, spans: Array) -> list[Frames]:
        return [
            Frames(looks.decode(self._codes[first:end].copy(), self._model.codebook), self._readings[first:end].copy())
            for first, end in spans.tolist()
        ]

    def marked(self, page: int, box: Box) -> tuple[int, Span, Frames] | None:
        """Return the book, the span and the frames under a box."""
        first = int(self._pages[page])
        marked = frames_under(box, track_of(first, int(self._pages[page + 1]), self._readings, self._ground))
        span = marked and snap(first + marked[0], first + marked[1], self._readings)
        return span and (count_below(self._books, first + 1) - 1, span, self.frames(np.array([span[:2]]))[0])

    def describe(self, spans: Array) -> list[tuple[tuple[Box, ...], str]]:
        """Return each match's boxes, one for each line, and its likeliest reading."""
        encoder, scripts, described = self._model.encoder, self._arrays["strips/brahmic_script"], []
        for (first, end), (*box, strip, last) in zip(spans.tolist(), self._boxes(spans), strict=True):
            parts = [box] if strip == last else self._boxes(self._by_line(first, end, strip, last))
            text = "".join([encoder.tokens[token] for token in letters_in(self._readings[first:end]).tolist()])
            reading = unspell(text.strip(SPACE), encoder.scripts[scripts[strip]])
            described.append((tuple([(x, y, w, h) for x, y, w, h, *_ in parts]), reading))
        return described

    @cached_property
    def _book_letters(self) -> Array:
        bounds: Array = self._letters[self._books // BLOCK].astype(np.int64)
        bounds.flags.writeable = False  # as `_books` is, so that one compiled loop serves both
        return bounds

    @cached_property
    def _cells(self) -> int:
        return int(max(self._books[-1] >> _CELL_SHIFT, self._letters[-1]))

    def _by_line(self, first: int, end: int, strip: int, last: int) -> Array:
        """Cut a match at the ends of its lines, and leave out their margins."""
        cuts = self._ground.firsts[strip + 1 : last + 1]
        starts, stops = self._arrays["spans/first"], self._arrays["spans/end"]
        firsts, ends = np.array([first, *cuts], np.int32), np.array([*cuts, end], np.int32)
        if not len(stops):
            return np.array([[first, ends[0]]], np.int64)
        after = np.minimum(np.searchsorted(stops, firsts, side="right"), len(stops) - 1)
        before = np.searchsorted(starts, ends) - 1
        parts = np.column_stack([np.maximum(firsts, starts[after]), np.minimum(ends, stops[before])])
        parts = parts[parts[:, 0] < parts[:, 1]]
        return np.array(parts if len(parts) else [[first, ends[0]]], np.int64)

    def _boxes(self, spans: Array) -> list[list[int]]:
        """A match that is most of one of the user's boxes gets that box."""
        boxes = boxes_of(spans, *self._ground)
        starts, stops = self._arrays["boxes/first"], self._arrays["boxes/end"]
        if len(starts):
            firsts, ends = spans.T
            rows = np.maximum(np.searchsorted(starts, ((firsts + ends) // 2).astype(np.int32), side="right") - 1, 0)
            shared = np.minimum(ends, stops[rows]) - np.maximum(firsts, starts[rows])
            same = shared > 0.7 * np.maximum(ends - firsts, stops[rows] - starts[rows])
            boxes[same, :4] = np.column_stack([self._arrays[f"boxes/{side}"][rows[same]] for side in "xywh"])
        return list(boxes.tolist())


@kernel
def _in_frames(candidates: Array, letters: Array, books: Array) -> Array:
    spans = np.empty((len(candidates), 2), np.int64)
    for row in range(len(candidates)):
        first, end, book, by_letters = candidates[row]
        if by_letters:
            last = block = count_below(letters, first + 1) - 1
            while last < len(letters) and letters[max(last, 0)] <= end:
                last += 1
            first, end = block * BLOCK, last * BLOCK
        spans[row, 0], spans[row, 1] = max(first, books[book]), min(end, books[book + 1])
    return spans
