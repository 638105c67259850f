"""What the published methods share at ingest: pages of descriptors, which become codes in a shard."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from bovw.arrays import Array, Arrays, Named, Streamed
from bovw.index import schema
from bovw.index.vocabulary import ParallelMap
from bovw.layout.views import BLANK_PAGE, PageImage
from bovw.method import ShardPart, Size
from bovw.recognition.encoder import Encoder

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
    def describe(self, image: PageImage) -> Arrays: ...

    @abstractmethod
    def fit_codebook(self, descriptors: Array) -> Array: ...

    @abstractmethod
    def encode(self, descriptors: Array, codebook: Array) -> Array: ...

    def fit_vocabulary(self, sample: Arrays, size: Size, spread: ParallelMap) -> Arrays:
        return {}

    def invert(self, shard: Arrays, vocabulary: Arrays) -> Streamed:
        return {}

    def extract(self, image: PageImage) -> Arrays:
        counts = {schema.LEGIBILITY: 0, schema.WORD_COUNTS: 0, schema.BOX_COUNTS: len(image.boxes)}
        page = {field: np.array([count]) for field, count in counts.items()}
        page |= zip(schema.BOX_SIDES, np.reshape(image.boxes, (-1, 4)).T, strict=True)
        return schema.stored(page) | self.describe(image)

    def page_of(self, shard: Arrays, number: int) -> Arrays:
        bounds = {name: shard.get(_group_of(name) + _BY_PAGE) for name in shard}
        page = {name: shard[name][rows[number] : rows[number + 1]] for name, rows in bounds.items() if rows is not None}
        return page | {"codebook": shard["codebook"]}

    def fit(self, pages: Sequence[Named], size: Size, spread: ParallelMap) -> Arrays:
        pages = pages or [self.extract(BLANK_PAGE)]
        codebook = pages[0].get("codebook")
        if codebook is None:
            step = sum(len(page["descriptors"]) for page in pages) // _MOST_SAMPLES + 1
            sample = np.concatenate([page["descriptors"][::step] for page in pages]).astype(np.float32)
            codebook = self.fit_codebook(sample).astype(np.float16)
        return {"codebook": codebook} | self.fit_vocabulary(self._joined([pages], codebook), size, spread)

    def build(self, books: Sequence[Sequence[Named]], vocabulary: Arrays) -> Iterator[ShardPart]:
        shard = self._joined(books, vocabulary["codebook"])
        yield ShardPart(shard)
        yield ShardPart(self.invert(shard, vocabulary))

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
