"""Follow books to the places where their scans now lie. No page is read, and no shard is built again."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace

from storage.books import Book, Page
from storage.index.catalogue import BookEntry, Catalogue
from storage.index.changes import without
from storage.index.fingerprints import content_of
from storage.index.register import Register
from storage.index.shards import PageRecord, write_records
from storage.index.snapshots import Snapshot

_KEPT = ("error", "photograph")
"""What was found out when a page was read, and does not depend on where it lies."""


def stored_entry(catalogue: Catalogue, book: str) -> BookEntry | None:
    """Return a live book, or a removed one whose pages the index still has."""
    if book in catalogue.by_id:
        return catalogue.by_id[book]
    entry = catalogue.withdrawn.get(book)
    return catalogue.aside(entry) if entry and entry.shard in catalogue.snapshot.shards else None


def relocate(catalogue: Catalogue, snapshot: Snapshot, register: Register, books: Iterable[Book]) -> Snapshot:
    """Each book has the id of one in the index, and the same pages. The register gains their names."""
    by_shard = defaultdict[int, list[tuple[BookEntry, Book]]](list)
    withdrawn, held = {entry.id: entry for entry in snapshot.withdrawn}, snapshot.held
    for book in books:
        entry, before = stored_entry(catalogue, book.id), catalogue.key_of(book.id)
        if before != book.key:
            register.names[book.id] = list(dict.fromkeys([*register.names.get(book.id, ()), before, book.key]))
            held = without(held, book.id)
        if book.id in withdrawn:
            withdrawn[book.id] = withdrawn[book.id]._replace(source=book.source, path=book.path, version=book.version)
        if entry and entry.book.content in ("", content_of(book.pages)) and entry.book.pages == len(book.pages):
            by_shard[entry.shard].append((entry, book))
    records = {catalogue.shards[number].name: _rewrite(catalogue, number, moves) for number, moves in by_shard.items()}
    return replace(snapshot, records=snapshot.records | records, withdrawn=list(withdrawn.values()), held=held)


def _rewrite(catalogue: Catalogue, shard: int, moves: Sequence[tuple[BookEntry, Book]]) -> str:
    books, pages = list(catalogue.shards[shard].books), list(catalogue.shards[shard].pages)
    for entry, book in moves:
        old = entry.book
        books[entry.row] = replace(
            old,
            source=book.source,
            path=book.path,
            version=book.version.partition("+")[0] + "".join(old.version.partition("+")[1:]),
            metadata=json.dumps(book.metadata) if book.metadata else old.metadata,
            content=content_of(book.pages),
            retry=old.retry or book.retry,
        )
        for row, page in enumerate(book.pages, old.first_page):
            pages[row] = moved_page(pages[row], page)
    return write_records(catalogue.store, books, pages)


def moved_page(record: PageRecord, page: Page) -> PageRecord:
    place = {field.name: getattr(page, field.name) for field in fields(Page) if field.name not in _KEPT}
    pixels = page.pixel_checksum if isinstance(page, PageRecord) else record.pixel_checksum
    return replace(record, **place, pixel_checksum=pixels)
