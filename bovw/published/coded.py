"""What the published methods share at ingest: pages of descriptors, which become codes in a shard."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from bovw.arrays import Array, Arrays, Named, Streamed
from bovw.frames.encoder import Encoder
from bovw.layout.views import BLANK_SHEET, Sheet
from bovw.method import Size
from bovw.vocabulary import Spread

_BY_PAGE = "_by_page"
_MOST_SAMPLES = 40_000


class CodedMethod(ABC):
    """A fresh page has `descriptors`. A stored one has `codes` and brings its `codebook`, which a reindex keeps."""

    def __init__(self, encoder_file: bytes) -> None:
        self._encoder_file = encoder_file

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self._encoder_file)

    @abstractmethod
    def describe(self, sheet: Sheet) -> Arrays: ...

    @abstractmethod
    def fit_codebook(self, descriptors: Array) -> Array: ...

    @abstractmethod
    def encode(self, descriptors: Array, codebook: Array) -> Array: ...

    def fit_vocabulary(self, sample: Arrays, size: Size, spread: Spread) -> Arrays:
        return {}

    def invert(self, shard: Arrays, vocabulary: Arrays) -> Streamed:
        return {}

    def extract(self, sheet: Sheet) -> Arrays:
        given = np.reshape(np.array(sheet.boxes, np.int32), (-1, 4))
        page = {"legibility": np.zeros(1, np.float32), "word_counts": np.zeros(1, np.int32)}
        page["box_counts"] = np.array([len(given)], np.int32)
        return page | {f"boxes/{side}": given[:, n] for n, side in enumerate("xywh")} | self.describe(sheet)

    def page_of(self, shard: Arrays, number: int) -> Arrays:
        bounds = {name: shard.get(_group_of(name) + _BY_PAGE) for name in shard}
        page = {name: shard[name][rows[number] : rows[number + 1]] for name, rows in bounds.items() if rows is not None}
        return page | {"codebook": shard["codebook"]}

    def fit(self, pages: Sequence[Named], size: Size, spread: Spread) -> Arrays:
        pages = pages or [self.extract(BLANK_SHEET)]
        codebook = pages[0].get("codebook")
        if codebook is None:
            step = sum(len(page["descriptors"]) for page in pages) // _MOST_SAMPLES + 1
            sample = np.concatenate([page["descriptors"][::step] for page in pages]).astype(np.float32)
            codebook = self.fit_codebook(sample).astype(np.float16)
        return {"codebook": codebook} | self.fit_vocabulary(self._joined([pages], codebook), size, spread)

    def build(self, books: Sequence[Sequence[Named]], vocabulary: Arrays) -> Iterator[Streamed]:
        shard = self._joined(books, vocabulary["codebook"])
        yield shard | {"misfit": np.zeros(1)}
        yield self.invert(shard, vocabulary)

    def _joined(self, books: Sequence[Sequence[Named]], codebook: Array) -> Arrays:
        pages, exact = list[Arrays](), codebook.astype(np.float32)
        for page in (dict(page) for book in books for page in book):
            pages.append(page)
            page.pop("codebook", None)
            if "descriptors" in page:
                page["codes"] = self.encode(page.pop("descriptors").astype(np.float32), exact)
        shard = {"codebook": codebook, "book_starts": np.cumsum([0, *map(len, books)])}
        for name in pages[0]:
            shard[name] = np.concatenate([page[name] for page in pages])
            shard[_group_of(name) + _BY_PAGE] = np.cumsum([0, *(len(page[name]) for page in pages)])
        return shard


def _group_of(name: str) -> str:
    return name.partition("/")[0]
