"""A shard as it is stored: its arrays, and the records of its books and pages."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from bovw.arrays import Array, Streamed
from storage.books import Key, Page, first_id, name_of
from storage.bundle_writer import BundleWriter
from storage.bundles import Bundle
from storage.store import Store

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
    parts: Iterable[Streamed],
    books: Sequence[BookRecord],
    pages: Sequence[PageRecord],
    facts: dict[str, Any],
) -> None:
    """`facts` name the method, encoder and vocabulary that the shard was built with."""
    writer = BundleWriter(store, f"shards/{name}")
    for arrays in parts:
        if "misfit" in arrays:
            facts = facts | {"misfit": float(np.asarray(arrays["misfit"])[0])}
        writer.add(arrays)
        del arrays  # before the next part is made
        pa.system_memory_pool().release_unused()
    _finish(writer, books, pages, facts)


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
        self.books = book_records(self._records.records("books"))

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
        arrays = self.bundle.arrays(only=("boxes/", "box_counts"))
        boxes = np.split(np.column_stack([arrays[f"boxes/{side}"] for side in "xywh"]), np.cumsum(arrays["box_counts"]))
        return {row: on_page for row, on_page in enumerate(boxes) if len(on_page)}

    def pages_with_boxes(self, row: int) -> int:
        return sum(page in self.given_boxes for page, _ in self.pages_of(row))
