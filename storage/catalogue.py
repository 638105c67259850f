"""The books and pages that a snapshot holds, and in which shards."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from bovw.arrays import Array, Arrays
from bovw.errors import BadCallError
from bovw.method import Searcher, ShardArrays, load_method
from storage.books import Page, name_of, order_of
from storage.bundles import Bundle, write_bundle
from storage.encoders import read_encoder
from storage.metadata import Metadata, load_metadata
from storage.snapshots import Aside, Snapshot
from storage.store import Store

PURGED = "purged"
"""The version of a book of which only the name is left."""


@dataclass(frozen=True)
class BookRecord:
    source: str
    path: str
    version: str
    """Empty for a book that the next ingest should read again."""
    metadata: str
    """JSON, from the book's own METS or manifest."""
    first_page: int
    pages: int
    failed: int
    words: int

    @property
    def name(self) -> str:
        return name_of(self.source, self.path)

    @property
    def key(self) -> tuple[str, str]:
        return self.source, self.path

    @property
    def readable(self) -> int:
        return self.pages - self.failed


@dataclass(frozen=True, slots=True)
class PageRecord(Page):
    book: int = 0
    """The book's row in this shard."""
    width: int = 0
    height: int = 0
    words: int = 0
    legibility: float = 0.0


def write_shard(
    store: Store,
    name: str,
    arrays: Arrays,
    books: Sequence[BookRecord],
    pages: Sequence[PageRecord],
    facts: dict[str, Any],
) -> None:
    """`facts` name the method, encoder and vocabulary that the shard was built with."""
    records = {"books": _table(BookRecord, books), "pages": _table(PageRecord, pages)}
    write_bundle(store, f"shards/{name}", arrays, facts | {"books": [book.key for book in books]}, records)


def _table(kind: Any, rows: Sequence[Any]) -> pa.Table:
    types = {str: pa.string(), int: pa.int64(), float: pa.float64()}
    return pa.Table.from_pylist(list(map(asdict, rows)), pa.schema([(f.name, types[f.type]) for f in fields(kind)]))  # type: ignore[index]


class StoredShard:
    def __init__(self, store: Store, name: str) -> None:
        self.name, self.bundle = name, Bundle(store, f"shards/{name}")
        self.books = [BookRecord(**row) for row in self.bundle.records("books").to_pylist()]

    @cached_property
    def pages(self) -> list[PageRecord]:
        return [PageRecord(**row) for row in self.bundle.records("pages").to_pylist()]

    def pages_of(self, row: int) -> Iterator[tuple[int, PageRecord]]:
        """Yield a book's pages with their rows in the shard."""
        book = self.books[row]
        return enumerate(self.pages[book.first_page : book.first_page + book.pages], book.first_page)

    def failures(self, row: int) -> list[dict[str, Any]]:
        book = self.books[row]
        return [
            {
                "source": book.source,
                "book": book.name,
                "page": number,
                "file": f"{page.file}/{page.member}".rstrip("/"),
                "cause": page.error,
            }
            for number, (_, page) in enumerate(self.pages_of(row) if book.failed else (), 1)
            if page.error
        ]

    @cached_property
    def given_boxes(self) -> dict[int, Array]:
        """The user's boxes, by the row of their page."""
        arrays = self.bundle.arrays()
        boxes = np.split(np.column_stack([arrays[f"boxes/{side}"] for side in "xywh"]), np.cumsum(arrays["box_counts"]))
        return {row: on_page for row, on_page in enumerate(boxes) if len(on_page)}


@dataclass(frozen=True)
class Shelved:
    """A book, with its shard's number in the snapshot and its row there."""

    shard: int
    row: int
    book: BookRecord


class Catalogue:
    def __init__(self, store: Store, snapshot: Snapshot, earlier: "Catalogue | None" = None) -> None:
        """Shards never change, so those of an `earlier` catalogue need not be read again."""
        self.store, self.snapshot = store, snapshot
        opened = {shard.name: shard for shard in earlier.shards} if earlier else {}
        self.shards: list[StoredShard] = [opened.get(name) or StoredShard(store, name) for name in snapshot.shards]
        self.live = [np.array([book.version != PURGED for book in shard.books]) for shard in self.shards]
        for shard, live in zip(self.shards, self.live, strict=True):
            live[snapshot.removed.get(shard.name, [])] = False
        shelved = (
            Shelved(number, row, shard.books[row])
            for number, shard in enumerate(self.shards)
            for row in np.flatnonzero(self.live[number]).tolist()
        )
        self.books = sorted(shelved, key=lambda entry: order_of(*entry.book.key))

    @cached_property
    def vocabulary(self) -> Bundle:
        return Bundle(self.store, f"vocabularies/{self.snapshot.vocabulary}")

    @cached_property
    def searcher(self) -> Searcher:
        method = load_method(self.snapshot.method, read_encoder(self.store, self.snapshot.encoder))
        ranks = [np.zeros(len(shard.books), np.int64) for shard in self.shards]
        for rank, entry in enumerate(self.books):
            ranks[entry.shard][entry.row] = rank
        shards = [ShardArrays(shard.bundle.arrays(), rows) for shard, rows in zip(self.shards, ranks, strict=True)]
        return method.open(self.vocabulary.arrays(), shards)

    @cached_property
    def given_metadata(self) -> Metadata:
        return load_metadata(self.store, self.snapshot.metadata)

    def metadata(self, book: BookRecord) -> dict[str, str]:
        """The operator's table goes before the book's own description."""
        return {**json.loads(book.metadata), **self.given_metadata.get(book.source, {}).get(book.path, {})}

    def aside(self, entry: Aside) -> Shelved:
        number = self.snapshot.shards.index(entry.shard)
        return Shelved(number, entry.row, self.shards[number].books[entry.row])

    def named(self, book: str, source: str | None = None) -> list[Shelved]:
        entries = self._by_name.get(normalize("NFC", book).replace("\\", "/").rstrip("/"), [])
        return [entry for entry in entries if source in (None, entry.book.source)]

    def the_book(self, book: str, source: str | None = None) -> Shelved:
        entries = self.named(book, source)
        if not entries:
            raise BadCallError(f"there is no book {book!r} in the index")
        if len(entries) > 1:
            raise BadCallError(
                f"{book!r} is in the sources {' and '.join(e.book.source for e in entries)}; name the source"
            )
        return entries[0]

    @cached_property
    def _by_name(self) -> dict[str, list[Shelved]]:
        entries = defaultdict(list)
        for entry in self.books:
            for name in {entry.book.name, entry.book.path}:
                entries[normalize("NFC", name).replace("\\", "/")].append(entry)
        return dict(entries)
