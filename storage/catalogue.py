"""The books and pages that a snapshot holds, and in which shards."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from bovw.arrays import Array
from bovw.errors import BadCallError
from bovw.fleet import Fleet, LocalFleet, Scope
from bovw.method import Engine, Size, load_method
from storage.books import Key, loose_name, name_of, normal_name, order_of
from storage.bundles import Bundle
from storage.encoders import read_encoder
from storage.fingerprints import Fingerprints, load_fingerprints
from storage.register import OPEN, Copy, Register, load_register
from storage.shards import PURGED, BookRecord, PageRecord, StoredShard
from storage.snapshots import Aside, Snapshot
from storage.store import Store


def by_name[Thing](things: Iterable[tuple[Key, Thing]], name: str, source: str | None) -> list[Thing]:
    """Return the things whose place has this name: exactly, or else loosely."""
    things = [(key, thing) for key, thing in things if normal_name(source or key[0]) == normal_name(key[0])]
    for spelling in (normal_name, loose_name):
        if found := [thing for key, thing in things if spelling(name) in (spelling(key[1]), spelling(name_of(*key)))]:
            return found
    return []


def open_engine(store: Store, method: str, encoder: str, vocabulary: str) -> Engine:
    return load_method(method, read_encoder(store, encoder)).open(Bundle(store, f"vocabularies/{vocabulary}").arrays())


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
        self._register: Register | None = None
        if earlier and earlier.snapshot.metadata == snapshot.metadata:
            self._register = earlier._register
        self._fingerprints: dict[str, pa.Table] = earlier._fingerprints if earlier else {}
        opened = {(shard.name, shard.records): shard for shard in earlier.shards} if earlier else {}
        wanted = ((name, snapshot.records.get(name, "")) for name in snapshot.shards)
        self.shards: list[StoredShard] = [opened.get(names) or StoredShard(store, *names) for names in wanted]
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

    @property
    def register(self) -> Register:
        self._register = self._register or load_register(self.store, self.snapshot.metadata)
        return self._register

    @cached_property
    def fingerprints(self) -> Fingerprints:
        loaded = self._fingerprints
        self._fingerprints = {
            name: loaded[name] if name in loaded else load_fingerprints(self.store, name)
            for name in self.snapshot.fingerprints
        }
        return Fingerprints(self._fingerprints.values())

    @cached_property
    def by_id(self) -> dict[str, Shelved]:
        return {entry.book.id: entry for entry in self.books}

    def metadata(self, book: BookRecord) -> dict[str, str]:
        """The operator's table goes before the book's own description."""
        register = self.register
        is_said = book.id in register.access or register.default_access != OPEN
        access = {"access": register.access_of(book.id)} if is_said else {}
        return {**json.loads(book.metadata), **register.fields.get(book.id, {}), **access}

    @cached_property
    def _by_key(self) -> dict[Key, Shelved]:
        return {entry.book.key: entry for entry in self.books}

    def at(self, key: Key) -> Shelved | None:
        return self._by_key.get(key)

    def pages_of(self, entry: Shelved) -> list[PageRecord]:
        return [page for _, page in self.shards[entry.shard].pages_of(entry.row)]

    @cached_property
    def withdrawn(self) -> dict[str, Aside]:
        return {entry.id: entry for entry in self.snapshot.withdrawn}

    def key_of(self, book: str) -> Key:
        """Return the place of a live or a removed book, or an empty one."""
        if book in self.by_id:
            return self.by_id[book].book.key
        return self.withdrawn[book].key if book in self.withdrawn else ("", "")

    def live_copies(self) -> list[Copy]:
        """A copy stops being one when its book changes."""
        return [
            copy
            for copy in self.register.copies
            if copy.book in self.withdrawn
            or (copy.book in self.by_id and self.by_id[copy.book].book.content == copy.content)
        ]

    def name_of(self, book: str) -> str:
        """Return the name that goes with an id."""
        return name_of(*self.key_of(book)) or "a book that is no longer indexed"

    def aside(self, entry: Aside) -> Shelved:
        number = self.snapshot.shards.index(entry.shard)
        return Shelved(number, entry.row, self.shards[number].books[entry.row])

    def named(self, book: str, source: str | None = None) -> list[Shelved]:
        """Return the books with this name or id."""
        if book in self.by_id:
            return [self.by_id[book]]
        return by_name(((entry.book.key, entry) for entry in self._by_name.get(loose_name(book), ())), book, source)

    def the_book(self, book: str, source: str | None = None) -> Shelved:
        entries = self.named(book, source)
        if len(entries) > 1:
            sources = " and ".join(f"{entry.book.source} ({entry.book.id})" for entry in entries)
            raise BadCallError(f"{book!r} is in the sources {sources}; name the source, or give the id")
        if entries:
            return entries[0]
        for original in by_name(((copy.key, copy.book) for copy in self.live_copies()), book, source):
            raise BadCallError(f"{book!r} is a copy of {self.name_of(original)!r}, and counts as that book; name that")
        for moved in by_name(((key, one) for one, keys in self.register.names.items() for key in keys), book, source):
            if moved in self.by_id:
                raise BadCallError(f"{book!r} has moved, and is now {self.name_of(moved)!r}")
        raise BadCallError(f"there is no book {book!r} in the index")

    @cached_property
    def _by_name(self) -> dict[str, list[Shelved]]:
        entries = defaultdict(list)
        for entry in self.books:
            for name in {loose_name(entry.book.name), loose_name(entry.book.path)}:
                entries[name].append(entry)
        return dict(entries)
