"""The books and pages that a snapshot holds, and in which shards."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from bovw.arrays import Array, Streamed
from bovw.errors import BadCallError
from bovw.fleet import Fleet, LocalFleet, Scope
from bovw.method import Engine, Size, load_method
from storage.books import Page, name_of, order_of
from storage.bundle_writer import BundleWriter
from storage.bundles import Bundle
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
    parts: Iterable[Streamed],
    books: Sequence[BookRecord],
    pages: Sequence[PageRecord],
    facts: dict[str, Any],
) -> None:
    """`facts` name the method, encoder and vocabulary that the shard was built with."""
    writer, facts = BundleWriter(store, f"shards/{name}"), facts | {"books": [book.key for book in books]}
    for arrays in parts:
        if "misfit" in arrays:
            facts["misfit"] = float(np.asarray(arrays["misfit"])[0])
        writer.add(arrays)
        del arrays  # before the next part is made
        pa.system_memory_pool().release_unused()
    writer.add_records("books", _table(BookRecord, books))
    writer.add_records("pages", _table(PageRecord, pages))
    writer.finish(facts)


def _table(kind: Any, rows: Sequence[Any]) -> pa.Table:
    types = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    return pa.Table.from_pylist(list(map(asdict, rows)), pa.schema([(f.name, types[f.type]) for f in fields(kind)]))  # type: ignore[index]


def open_engine(store: Store, method: str, encoder: str, vocabulary: str) -> Engine:
    return load_method(method, read_encoder(store, encoder)).open(Bundle(store, f"vocabularies/{vocabulary}").arrays())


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
    def __init__(self, store: Store, snapshot: Snapshot, earlier: Catalogue | None = None) -> None:
        """Shards and vocabularies never change, so those of an `earlier` catalogue need not be opened again."""
        self.store, self.snapshot = store, snapshot
        self._engine: Engine | None = None
        if earlier and earlier.snapshot.vocabulary == snapshot.vocabulary:
            self._engine = earlier._engine
        opened = {shard.name: shard for shard in earlier.shards} if earlier else {}
        self.shards: list[StoredShard] = [opened.get(name) or StoredShard(store, name) for name in snapshot.shards]
        removed = {(name, row) for name, rows in snapshot.removed.items() for row in rows}
        shelved = (
            Shelved(number, row, book)
            for number, shard in enumerate(self.shards)
            for row, book in enumerate(shard.books)
            if book.version != PURGED and (shard.name, row) not in removed
        )
        self.books = sorted(shelved, key=lambda entry: order_of(*entry.book.key))

    @cached_property
    def vocabulary(self) -> Bundle:
        return Bundle(self.store, f"vocabularies/{self.snapshot.vocabulary}")

    @property
    def words(self) -> int:
        return sum(entry.book.words for entry in self.books)

    @property
    def size(self) -> Size:
        return Size(self.words, sum(entry.book.pages for entry in self.books))

    @property
    def bytes(self) -> int:
        encoder = sum(size for name, (size, _) in self.store.files("encoders").items() if self.snapshot.encoder in name)
        return encoder + self.vocabulary.size + sum(shard.bundle.size for shard in self.shards)

    @property
    def engine(self) -> Engine:
        snapshot = self.snapshot
        self._engine = self._engine or open_engine(self.store, snapshot.method, snapshot.encoder, snapshot.vocabulary)
        return self._engine

    @cached_property
    def local_fleet(self) -> LocalFleet:
        return LocalFleet([self.engine.shard(shard.bundle.arrays()) for shard in self.shards])

    def scope(self, books: Iterable[Shelved], fleet: Fleet) -> Scope:
        allowed, words = dict[int, Array](), 0
        for entry in {(entry.shard, entry.row): entry for entry in books}.values():
            if entry.shard not in allowed:
                allowed[entry.shard] = np.zeros(len(self.shards[entry.shard].books), bool)
            allowed[entry.shard][entry.row] = True
            words += entry.book.words
        return Scope(fleet, allowed, words, *self._ranks)

    @cached_property
    def _ranks(self) -> tuple[Array, Array, Array]:
        first_books = np.cumsum([0, *(len(shard.books) for shard in self.shards)])
        ranks = np.zeros(first_books[-1], np.int64)
        ranks[[first_books[entry.shard] + entry.row for entry in self.books]] = np.arange(len(self.books))
        return first_books, ranks, np.array([entry.book.words for entry in self.books], np.int64)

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
