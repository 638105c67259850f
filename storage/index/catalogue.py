"""The books and pages that a snapshot holds, and in which shards."""

import json
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from bovw.method import Size
from storage.books import Key, name_of, order_of
from storage.index.bundles import Bundle
from storage.index.fingerprints import Fingerprints, load_fingerprints
from storage.index.register import OPEN, Copy, Register, load_register
from storage.index.shards import PURGED, BookRecord, PageRecord, StoredShard
from storage.index.snapshots import Aside, Snapshot
from storage.index.store import Store


@dataclass(frozen=True)
class BookEntry:
    """A book, with its shard's number in the snapshot and its row there."""

    shard: int
    row: int
    book: BookRecord


class Catalogue:
    def __init__(self, store: Store, snapshot: Snapshot, earlier: Catalogue | None = None) -> None:
        """Shards never change, so those of an `earlier` catalogue need not be opened again."""
        self.store, self.snapshot = store, snapshot
        self._register: Register | None = None
        if earlier and earlier.snapshot.metadata == snapshot.metadata:
            self._register = earlier._register
        self._fingerprints: dict[str, pa.Table] = earlier._fingerprints if earlier else {}
        opened = {(shard.name, shard.records): shard for shard in earlier.shards} if earlier else {}
        wanted = ((name, snapshot.records.get(name, "")) for name in snapshot.shards)
        self.shards: list[StoredShard] = [opened.get(names) or StoredShard(store, *names) for names in wanted]
        removed = {(name, row) for name, rows in snapshot.removed.items() for row in rows}
        entries = (
            BookEntry(number, row, book)
            for number, shard in enumerate(self.shards)
            for row, book in enumerate(shard.books)
            if book.version != PURGED and (shard.name, row) not in removed
        )
        self.books = sorted(entries, key=lambda entry: order_of(*entry.book.key))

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
    def by_id(self) -> dict[str, BookEntry]:
        return {entry.book.id: entry for entry in self.books}

    def metadata(self, book: BookRecord) -> dict[str, str]:
        """The operator's table goes before the book's own description."""
        register = self.register
        is_said = book.id in register.access or register.default_access != OPEN
        access = {"access": register.access_of(book.id)} if is_said else {}
        return {**json.loads(book.metadata), **register.fields.get(book.id, {}), **access}

    @cached_property
    def _by_key(self) -> dict[Key, BookEntry]:
        return {entry.book.key: entry for entry in self.books}

    def at(self, key: Key) -> BookEntry | None:
        return self._by_key.get(key)

    def pages_of(self, entry: BookEntry) -> list[PageRecord]:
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

    def aside(self, entry: Aside) -> BookEntry:
        number = self.snapshot.shards.index(entry.shard)
        return BookEntry(number, entry.row, self.shards[number].books[entry.row])
