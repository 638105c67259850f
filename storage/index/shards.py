"""A shard as it is stored: its arrays, and the records of its books and pages."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from bovw.arrays import Array
from bovw.index import schema
from bovw.method import ShardPart
from storage.books import Key, Page, first_id, name_of
from storage.index.bundle_writer import BundleWriter
from storage.index.bundles import Bundle
from storage.index.store import Store

PURGED = "purged"
"""The version of a book of which only the name is left."""


@dataclass(frozen=True)
class BookRecord:
    source: str
    path: str
    version: str
    metadata: str
    """JSON, from the book's own METS or manifest."""
    first_page: int
    pages: int
    failed: int
    words: int
    id: str
    content: str = ""
    """A digest of its pages' checksums. A book from format 1 has none until an ingest finds its scans."""
    retry: bool = False
    """Whether the next ingest should read it again."""
    encoder: str = ""
    """The hash of the encoder that read it."""

    @property
    def name(self) -> str:
        return name_of(self.source, self.path)

    @property
    def key(self) -> Key:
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
    pixel_checksum: str = ""


def write_shard(
    store: Store,
    name: str,
    parts: Iterable[ShardPart],
    books: Sequence[BookRecord],
    pages: Sequence[PageRecord],
    facts: dict[str, Any],
) -> None:
    """`facts` name the method, encoder and vocabulary that the shard was built with."""
    writer, misfit = BundleWriter(store, f"shards/{name}"), 0.0
    for part in parts:
        writer.add(part.arrays)
        misfit += part.misfit
        del part  # before the next one is made
        pa.system_memory_pool().release_unused()
    _finish(writer, books, pages, facts | {"misfit": misfit})


def write_records(store: Store, books: Sequence[BookRecord], pages: Sequence[PageRecord]) -> str:
    """Write records that stand in for a shard's own, row for row, so that a move need not build it again."""
    _finish(BundleWriter(store, f"records/{(name := uuid.uuid4().hex)}"), books, pages, {})
    return name


def _finish(
    writer: BundleWriter, books: Sequence[BookRecord], pages: Sequence[PageRecord], facts: dict[str, Any]
) -> None:
    writer.add_records("books", _table(BookRecord, books))
    writer.add_records("pages", _table(PageRecord, pages))
    writer.finish(facts | {"books": [(*book.key, book.id) for book in books]})


def _table(kind: Any, rows: Sequence[Any]) -> pa.Table:
    types: dict[Any, pa.DataType] = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    return pa.table({f.name: pa.array([getattr(row, f.name) for row in rows], types[f.type]) for f in fields(kind)})


def book_records(table: pa.Table) -> list[BookRecord]:
    """Format 1 has no ids, as its books could not move."""
    return [BookRecord(**{"id": first_id((row["source"], row["path"]))} | row) for row in table.to_pylist()]


class StoredShard:
    def __init__(self, store: Store, name: str, records: str = "") -> None:
        """`records` names those that stand in for the shard's own."""
        self.name, self.records, self.bundle = name, records, Bundle(store, f"shards/{name}")
        self._records = Bundle(store, f"records/{records}") if records else self.bundle
        books, encoder = book_records(self._records.records("books")), self.bundle.facts["encoder"]
        self.books = [book if book.encoder else replace(book, encoder=encoder) for book in books]  # from format 1

    @cached_property
    def pages(self) -> list[PageRecord]:
        return [PageRecord(**row) for row in self._records.records("pages").to_pylist()]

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
        arrays = self.bundle.arrays(only=tuple(field.name for field in (*schema.BOX_SIDES, schema.BOX_COUNTS)))
        boxes = np.split(schema.given_boxes(arrays), np.cumsum(schema.BOX_COUNTS.of(arrays)))
        return {row: on_page for row, on_page in enumerate(boxes) if len(on_page)}

    def pages_with_boxes(self, row: int) -> int:
        return sum(page in self.given_boxes for page, _ in self.pages_of(row))
