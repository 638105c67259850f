"""Whole words, for the methods that compare one word's image with another's."""

from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, Arrays, Box
from bovw.frames.encoder import Encoder
from bovw.frames.spans import Ground, boxes_of
from bovw.frames.tape import read_page
from bovw.geometry import STRIP_HEIGHT
from bovw.layout.views import Sheet
from bovw.published.search import Shard


class Words(NamedTuple):
    arrays: Arrays
    spans: Array
    """Each word's first and end frame, in the page's `ink` and `looks`."""
    ink: Array
    looks: Array


def words_of(sheet: Sheet, encoder: Encoder) -> Words:
    """The words are the user's boxes, or else those that the default method finds."""
    page, strips, looks = read_page(sheet, encoder)
    table = "boxes" if len(sheet.boxes) else "spans"
    spans = np.column_stack([page[f"{table}/first"], page[f"{table}/end"]]).astype(np.int64)
    if len(sheet.boxes):
        boxes = np.column_stack([page[f"boxes/{side}"] for side in "xywh"])
    else:
        boxes = boxes_of(spans, *Ground.of(page))
    inked = spans[:, 1] > spans[:, 0]
    spans, boxes = spans[inked], boxes[inked].clip(0, 65535).astype(np.uint16)
    arrays = {f"words/{side}": boxes[:, n] for n, side in enumerate("xywh")}
    arrays |= {"word_counts": np.array([len(spans)], np.int32), "legibility": page["legibility"]}
    return Words(arrays, spans, np.hstack([np.zeros((STRIP_HEIGHT, 0), np.uint8), *(s.ink for s in strips)]), looks)


class WordShard[Example](Shard[Example]):
    """A candidate's place is a word's row."""

    def word_under(self, page: int, box: Box) -> int | None:
        rows = np.arange(*self.arrays["words_by_page"][page : page + 2])
        boxes, far = self._boxes(rows), np.add(box[:2], box[2:])
        shared = (np.minimum(boxes[:, :2] + boxes[:, 2:], far) - np.maximum(boxes[:, :2], box[:2])).clip(0).prod(axis=1)
        return int(rows[(shared / (boxes[:, 2:].prod(axis=1) + box[2] * box[3])).argmax()]) if shared.any() else None

    def best_words(self, votes: Array, words: Array, count: int, allowed: Array) -> Array:
        return self.best(votes, words, self._pages(words), count, allowed)

    def word_hits(self, scores: Array, words: Array) -> Array:
        return self.hits(scores, self._pages(words), self._boxes(words))

    def _pages(self, words: Array) -> Array:
        return np.searchsorted(self.arrays["words_by_page"], words, side="right") - 1

    def _boxes(self, words: Array) -> Array:
        return np.column_stack([self.arrays[f"words/{side}"][words] for side in "xywh"]).astype(np.int64)
