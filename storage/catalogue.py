"""The books and pages that a snapshot holds, and in which shards."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from bovw.arrays import Array, Arrays
from storage.books import order_of
from storage.bundles import Bundle, write_bundle
from storage.snapshots import Snapshot
from storage.store import Store


@dataclass(frozen=True)
class BookRecord:
    source: str
    path: str
    version: str
    first_page: int
    pages: int
    failed: int
    words: int

    @property
    def name(self) -> str:
        return self.source if self.path == "." else self.path


@dataclass(frozen=True)
class PageRecord:
    book: int
    """The book's row in this shard."""
    file: str
    part: int
    width: int
    height: int
    words: int
    error: str


def write_shard(
    store: Store, name: str, arrays: Arrays, books: Sequence[BookRecord], pages: Sequence[PageRecord]
) -> None:
    records = {
        "books": pa.Table.from_pylist(list(map(asdict, books))),
        "pages": pa.Table.from_pylist(list(map(asdict, pages))),
    }
    write_bundle(store, f"shards/{name}", arrays, records)


class StoredShard:
    def __init__(self, store: Store, name: str, removed: Sequence[int] = ()) -> None:
        self.name, self.bundle = name, Bundle(store, f"shards/{name}")
        self.books = [BookRecord(**row) for row in self.bundle.records("books").to_pylist()]
        self.live = ~np.isin(np.arange(len(self.books)), removed)

    @cached_property
    def pages(self) -> list[PageRecord]:
        return [PageRecord(**row) for row in self.bundle.records("pages").to_pylist()]


@dataclass(frozen=True)
class Shelved:
    """A book that counts, with its shard's number in the snapshot and its row there."""

    shard: int
    row: int
    book: BookRecord


class Catalogue:
    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self.store, self.snapshot = store, snapshot
        self.shards = [StoredShard(store, name, snapshot.removed.get(name, ())) for name in snapshot.shards]
        shelved = (
            Shelved(number, row, shard.books[row])
            for number, shard in enumerate(self.shards)
            for row in np.flatnonzero(shard.live).tolist()
        )
        self.books = sorted(shelved, key=lambda entry: order_of(entry.book.source, entry.book.path))

    def ranks(self) -> list[Array]:
        """Return, for each shard, where its books stand in the order of the library."""
        ranks = [np.zeros(len(shard.books), np.int64) for shard in self.shards]
        for rank, entry in enumerate(self.books):
            ranks[entry.shard][entry.row] = rank
        return ranks

    def pages_of(self, entry: Shelved) -> Iterator[tuple[int, PageRecord]]:
        """Yield a book's pages with their rows in its shard."""
        first = entry.book.first_page
        return enumerate(self.shards[entry.shard].pages[first : first + entry.book.pages], first)
