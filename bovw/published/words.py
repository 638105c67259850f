"""Whole words, for the methods that compare one word's image with another's."""

from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, Arrays, Box
from bovw.geometry import STRIP_HEIGHT
from bovw.index import schema
from bovw.index.extraction import extract_page
from bovw.index.positions import PageMap, boxes_of
from bovw.layout.views import PageImage
from bovw.published.search import Shard, Verified
from bovw.recognition.encoder import Encoder
from bovw.search.matches import Candidates


class Words(NamedTuple):
    arrays: Arrays
    spans: Array
    """Each word's first and end frame, in the page's `ink` and `embeddings`."""
    ink: Array
    embeddings: Array


def words_of(image: PageImage, encoder: Encoder) -> Words:
    """The words are the user's boxes, or else those that the default method finds."""
    page, strips, embeddings = extract_page(image, encoder)
    ends = (schema.BOX_FIRSTS, schema.BOX_ENDS) if len(image.boxes) else (schema.WORD_FIRSTS, schema.WORD_ENDS)
    spans = np.column_stack([field.of(page) for field in ends]).astype(np.int64)
    boxes = schema.given_boxes(page) if len(image.boxes) else boxes_of(spans, PageMap.of(page))[0]
    inked = spans[:, 1] > spans[:, 0]
    spans, boxes = spans[inked], boxes[inked].clip(0, 65535).astype(np.uint16)
    arrays = {f"words/{side}": boxes[:, n] for n, side in enumerate("xywh")}
    arrays |= {
        schema.WORD_COUNTS.name: np.array([len(spans)], np.int32),
        schema.LEGIBILITY.name: schema.LEGIBILITY.of(page),
    }
    return Words(
        arrays, spans, np.hstack([np.zeros((STRIP_HEIGHT, 0), np.uint8), *(s.ink for s in strips)]), embeddings
    )


class WordShard[Example](Shard[Example]):
    """A candidate's place is a word's row."""

    def word_under(self, page: int, box: Box) -> int | None:
        rows = np.arange(*self.arrays["words_by_page"][page : page + 2])
        boxes, far = self._boxes(rows), np.add(box[:2], box[2:])
        shared = (np.minimum(boxes[:, :2] + boxes[:, 2:], far) - np.maximum(boxes[:, :2], box[:2])).clip(0).prod(axis=1)
        return int(rows[(shared / (boxes[:, 2:].prod(axis=1) + box[2] * box[3])).argmax()]) if shared.any() else None

    def best_words(self, votes: Array, words: Array, count: int, allowed: Array) -> Candidates:
        return self.best(votes, words, self._pages(words), count, allowed)

    def word_hits(self, scores: Array, words: Array) -> Verified:
        return self.verified(scores, self._pages(words), self._boxes(words))

    def _pages(self, words: Array) -> Array:
        return np.searchsorted(self.arrays["words_by_page"], words, side="right") - 1

    def _boxes(self, words: Array) -> Array:
        return np.column_stack([self.arrays[f"words/{side}"][words] for side in "xywh"]).astype(np.int64)
