"""Give the books of an index of format 1 their checksums and fingerprints, from their scans. No page is read again.

Each ingest does this for the books that still lack them, and commits shard by shard.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property, partial
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple

from bovw.errors import SourceError, UnreadableError
from flows.cluster.guard import guarded_map
from flows.cluster.outages import reaching
from flows.ingest.checksums import checksums_of
from flows.ingest.listing import Lister, Source
from flows.ingest.writer import Writer
from storage.books import Book, Key, Page
from storage.index.catalogue import BookEntry, Catalogue
from storage.index.changes import with_register
from storage.index.fingerprints import as_table, fingerprints_of, fingerprints_of_readings, keep_fingerprints
from storage.index.moving import relocate, stored_entry
from storage.index.register import OPEN
from storage.index.shards import PageRecord
from storage.index.snapshots import Snapshot
from storage.locations import is_web
from storage.sources.checksums import format_1_version, pixel_checksum
from storage.sources.images import DecodeOptions
from storage.sources.items import Item, version_of
from storage.sources.reading import read_page

_MANY_WORDS = 1000
"""With no record of a page, it is taken for text, which errs on the side of restricting."""


class _Pending(NamedTuple):
    id: str
    key: Key
    entry: BookEntry | None
    """None for a removed book whose pages the index no longer has."""


def migrate(lister: Lister, writer: Writer, listed: Sequence[Source]) -> None:
    catalogue = writer.catalogue
    keys = {entry.book.id: entry.book.key for entry in catalogue.books if not entry.book.content}
    keys |= {entry.id: entry.key for entry in catalogue.snapshot.withdrawn if not entry.version}
    pending = [_Pending(book, key, stored_entry(catalogue, book)) for book, key in keys.items()]
    if not pending:
        return
    migration = _Migration(lister, catalogue, listed, {book.key[0] for book in pending})
    for _, group in groupby(sorted(pending, key=_shard_of), _shard_of):
        migration.commit(writer, list(group))


def _shard_of(book: _Pending) -> int:
    return book.entry.shard if book.entry else -1


class _Migration:
    def __init__(self, lister: Lister, catalogue: Catalogue, listed: Sequence[Source], wanted: set[str]) -> None:
        """Sources that the run doesn't name are looked at too, as it may hold a copy of their books."""
        self._lister, self._catalogue, self._sources = lister, catalogue, {source.name: source for source in listed}
        self._fingerprinted = catalogue.fingerprints.books()
        for name in wanted - self._sources.keys():
            if not is_web(location := catalogue.snapshot.sources[name]):
                with suppress(SourceError):
                    self._sources[name] = Source(name, location, lister.items_in(location, set()))
        self._items = {(name, item.path): item for name, source in self._sources.items() for item in source.items}
        self._listed = listed

    def commit(self, writer: Writer, group: list[_Pending]) -> None:
        there, found, fingerprints = self._at_their_places(group), [], []
        scans = {}
        for book in group:
            is_first_try = book.id not in self._fingerprinted
            if same := self._same_book(book, there.get(book.key)):
                scans[book] = same, True
            elif is_first_try and book.key in there and self._is_restricted(book):
                scans[book] = there[book.key], False  # it has changed, but likely has the pages that were restricted
            if is_first_try and book.entry and (not same or same.pages[0].is_remote):
                fingerprints += fingerprints_of_readings(self._catalogue.shards[book.entry.shard], book.entry.row)
        for (book, (scan, is_same)), pages in zip(
            scans.items(), self._summed([scan for scan, _ in scans.values()]), strict=True
        ):
            stored = self._catalogue.pages_of(book.entry) if book.entry and is_same else []
            if stored:
                pages = [
                    replace(page, words=old.words, legibility=old.legibility)
                    for page, old in zip(pages, stored, strict=True)
                ]
            if all(page.checksum or page.error for page in pages):
                fingerprints += fingerprints_of(book.id, pages)
                # Release 0.1 also recorded its own faults, and formats that it lacked, as the page's.
                retry = any(page.error for page in stored)
                found += [replace(scan, id=book.id, pages=tuple(pages), retry=retry)] if is_same else []
        if found or fingerprints:
            writer.commit(
                "fingerprints",
                partial(_migrated, found, keep_fingerprints(self._catalogue.store, as_table(fingerprints))),
            )

    def _is_restricted(self, book: _Pending) -> bool:
        return book.id not in self._catalogue.by_id or self._catalogue.register.access_of(book.id) != OPEN

    def _at_their_places(self, group: list[_Pending]) -> dict[Key, Book]:
        wanted = defaultdict[str, dict[str, Item]](dict)
        for source, path in (book.key for book in group):
            folders = (str(folder) for folder in (PurePosixPath(path), *PurePosixPath(path).parents))
            if item := next(filter(None, (self._items.get((source, folder)) for folder in folders)), None):
                wanted[source][item.path] = item
        opened = (pair for name, items in wanted.items() for pair in self._open(self._sources[name], [*items.values()]))
        return {book.key: book for _, book in opened}

    def _open(self, source: Source, items: list[Item]) -> Iterator[tuple[Item, Book]]:
        with suppress(SourceError):
            yield from self._lister.books_in(source, items)

    def _same_book(self, book: _Pending, there: Book | None) -> Book | None:
        """Return the book's scans as they were indexed: at its place, or renamed with their sizes and times."""
        if not book.entry:
            return there
        version, pages = format_1_version(book.entry.book.version), self._catalogue.pages_of(book.entry)
        if there and format_1_version(there.version) == version:
            return there if [*map(_place_of, there.pages)] == [*map(_place_of, pages)] else None
        for item, other in self._unknown_books.get(len(pages), ()):
            renamed = {
                old.file: item.files[new.file]
                for old, new in zip(pages, other.pages, strict=True)
                if new.file in item.files
            }
            if format_1_version(version_of(renamed)) == version:
                self._unknown_books[len(pages)].remove((item, other))
                return other
        return None

    @cached_property
    def _unknown_books(self) -> dict[int, list[tuple[Item, Book]]]:
        """By their number of pages: the run's books at places where the index has none."""
        books, catalogue = defaultdict[int, list[tuple[Item, Book]]](list), self._catalogue
        taken = {entry.book.key for entry in catalogue.books} | {entry.key for entry in catalogue.snapshot.withdrawn}
        for source in self._listed:
            for item, book in self._open(source, [i for i in source.items if (source.name, i.path) not in taken]):
                books[len(book.pages)] += [(item, book)] * (book.key not in taken)
        return books

    def _summed(self, books: list[Book]) -> list[list[PageRecord]]:
        lister, seconds = self._lister, self._lister.settings.page_seconds
        pages = [(self._sources[book.source].location, page) for book in books for page in book.pages]
        summed = checksums_of(lister.workers, lister.target.run, pages, seconds)
        pixels = (
            dict(guarded_map(lister.workers(), partial(_pixels, lister.target.run), pages, seconds)) if pages else {}
        )

        def record(location: str, page: Page) -> PageRecord:
            checksum = found if isinstance(found := pixels[location, page], str) else ""
            return PageRecord(
                **asdict(summed(location, page)), words=_MANY_WORDS, legibility=1, pixel_checksum=checksum
            )

        return [[record(self._sources[book.source].location, page) for page in book.pages] for book in books]


def _place_of(page: Page) -> tuple[str, str, int]:
    return page.file, page.member, page.frame


def _pixels(run: str, located: tuple[str, Page]) -> str:
    """Pages on the web are not fetched again."""
    with suppress(UnreadableError), reaching(run, located[0]):
        return "" if located[1].is_remote else pixel_checksum(read_page(*located, DecodeOptions()).grey)
    return ""


def _migrated(found: list[Book], fingerprints: str, catalogue: Catalogue) -> Snapshot:
    register, base = catalogue.register.draft(), catalogue.snapshot
    moved = relocate(catalogue, replace(base, fingerprints=[*base.fingerprints, fingerprints]), register, found)
    return replace(moved, metadata=with_register(catalogue, register).metadata)
