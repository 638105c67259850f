"""One shard's part in a search: vote, align, and hand out frames. What it says never depends on other shards."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, Arrays, Box
from bovw.index import schema
from bovw.index.model import Model
from bovw.index.positions import PageMap, Span, boxes_of, frames_under, snap, track_of
from bovw.index.postings import Postings, count_below
from bovw.layout.strips import BLOCK
from bovw.recognition import embeddings
from bovw.recognition.alphabet import SPACE, unspell
from bovw.recognition.posteriors import letters_in
from bovw.search.alignment import Aligned, ShardFrames, Template, Windows, align
from bovw.search.matches import Candidates
from bovw.search.query_terms import QueryTerms
from bovw.search.voting import blank_tally, vote

_CELL_SHIFT = 2
"""Visual words vote for cells of four frames."""
_SAME_AS_GIVEN = 0.7
"""A match and a user's box are one word if they share this much of the longer."""


class Frames(NamedTuple):
    embeddings: Array
    posteriors: Array


class Example(NamedTuple):
    """What lies in a box on a page. `book` is its row in the shard."""

    book: int
    span: Span
    frames: Frames


class Description(NamedTuple):
    parts: tuple[Box, ...]
    """One box for each line."""
    reading: str


class FrameShard:
    def __init__(self, arrays: Arrays, model: Model) -> None:
        self._arrays, self._model, self._page_map = arrays, model, PageMap.of(arrays)
        self._visual_postings = Postings.of(arrays, schema.VISUAL_POSTINGS)
        self._letter_postings = Postings.of(arrays, schema.LETTER_POSTINGS)
        self._frames = ShardFrames(
            codes=schema.CODES.of(arrays),
            posteriors=schema.POSTERIORS.of(arrays),
            codebook=model.codebook,
            strip_firsts=schema.STRIP_FIRSTS.of(arrays),
            strip_scripts=schema.STRIP_SCRIPTS.of(arrays),
            letters_before=schema.LETTERS_BEFORE.of(arrays),
            book_starts=schema.BOOK_STARTS.of(arrays),
            page_starts=schema.PAGE_STARTS.of(arrays),
        )

    def vote(self, queries: list[QueryTerms], count: int, allowed: Array) -> list[Candidates]:
        tally, answers = blank_tally(self._cells), []
        for query in queries:
            if query.by_letters:
                postings, shift, books = self._letter_postings, 0, self._book_letters
            else:
                postings, shift, books = self._visual_postings, _CELL_SHIFT, self._frames.book_starts
            answers.append(Candidates(*vote(postings, query.terms, shift, books, allowed, count, tally)))
        return answers

    def whole_books(self, allowed: Array) -> Windows:
        """Every book as one window: what the index saves us from."""
        books, starts = np.flatnonzero(allowed), self._frames.book_starts
        return Windows(starts[books], starts[books + 1], books, np.zeros(len(books), bool))

    def align(self, template: Template, windows: Windows) -> Aligned:
        return Aligned(*align(self._frames, template, windows))

    def frames(self, spans: Array) -> list[Frames]:
        codes, posteriors = self._frames.codes, self._frames.posteriors
        return [
            Frames(embeddings.decode(codes[first:end].copy(), self._model.codebook), posteriors[first:end].copy())
            for first, end in spans.tolist()
        ]

    def marked(self, page: int, box: Box) -> Example | None:
        first, end = self._frames.page_starts[page : page + 2].tolist()
        under = frames_under(box, track_of(first, end, self._frames.posteriors, self._page_map))
        if not (span := under and snap(first + under[0], first + under[1], self._frames.posteriors)):
            return None
        book = count_below(self._frames.book_starts, first + 1) - 1
        return Example(book, span, self.frames(np.array([[span.first, span.end]]))[0])

    def describe(self, spans: Array) -> list[Description]:
        encoder, scripts, described = self._model.encoder, schema.STRIP_BRAHMIC.of(self._arrays), []
        for (first, end), box, (strip, last) in zip(spans.tolist(), *self._boxes(spans), strict=True):
            parts = [box] if strip == last else self._boxes(self._by_line(first, end, strip, last))[0]
            tokens = letters_in(self._frames.posteriors[first:end]).tolist()
            text = "".join([encoder.tokens[token] for token in tokens])
            reading = unspell(text.strip(SPACE), encoder.scripts[scripts[strip]])
            described.append(Description(tuple([(x, y, w, h) for x, y, w, h in parts]), reading))
        return described

    @cached_property
    def _book_letters(self) -> Array:
        bounds: Array = self._frames.letters_before[self._frames.book_starts // BLOCK].astype(np.int64)
        bounds.flags.writeable = False  # as `book_starts` is, so that one compiled loop serves both
        return bounds

    @cached_property
    def _cells(self) -> int:
        return int(max(self._frames.book_starts[-1] >> _CELL_SHIFT, self._frames.letters_before[-1]))

    def _by_line(self, first: int, end: int, strip: int, last: int) -> Array:
        """Cut a match at the ends of its lines, and leave out their margins."""
        cuts = self._page_map.firsts[strip + 1 : last + 1]
        starts, stops = schema.WORD_FIRSTS.of(self._arrays), schema.WORD_ENDS.of(self._arrays)
        firsts, ends = np.array([first, *cuts], np.int32), np.array([*cuts, end], np.int32)
        if not len(stops):
            return np.array([[first, ends[0]]], np.int64)
        after = np.minimum(np.searchsorted(stops, firsts, side="right"), len(stops) - 1)
        before = np.searchsorted(starts, ends) - 1
        parts = np.column_stack([np.maximum(firsts, starts[after]), np.minimum(ends, stops[before])])
        parts = parts[parts[:, 0] < parts[:, 1]]
        return np.array(parts if len(parts) else [[first, ends[0]]], np.int64)

    def _boxes(self, spans: Array) -> tuple[list[list[int]], list[list[int]]]:
        """As `boxes_of`, but a match that is most of one of the user's boxes gets that box."""
        boxes, strips = boxes_of(spans, self._page_map)
        starts, stops = schema.BOX_FIRSTS.of(self._arrays), schema.BOX_ENDS.of(self._arrays)
        if len(starts):
            firsts, ends = spans.T
            rows = np.maximum(np.searchsorted(starts, ((firsts + ends) // 2).astype(np.int32), side="right") - 1, 0)
            shared = np.minimum(ends, stops[rows]) - np.maximum(firsts, starts[rows])
            same = shared > _SAME_AS_GIVEN * np.maximum(ends - firsts, stops[rows] - starts[rows])
            boxes[same] = schema.given_boxes(self._arrays, rows[same])
        return boxes.tolist(), strips.tolist()
