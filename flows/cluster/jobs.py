"""The units of work that a driver hands to workers."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from storage.annotations.layouts import Layout
from storage.books import Book, Page, digest
from storage.index.catalogue import BookEntry, Catalogue
from storage.index.snapshots import FORMAT
from storage.index.store import Store

_SAMPLE_PAGES = 400


@dataclass(frozen=True)
class Target:
    """The index that is being written, and how."""

    store: Store
    method: str
    encoder: str
    run: str = field(default_factory=lambda: uuid.uuid4().hex, compare=False)


@dataclass(frozen=True)
class StoredBook:
    shard: str
    row: int
    records: str = ""


def stored_book(catalogue: Catalogue, entry: BookEntry) -> StoredBook:
    shard = catalogue.shards[entry.shard]
    return StoredBook(shard.name, entry.row, shard.records)


@dataclass(frozen=True)
class StoredPage:
    shard: str
    row: int


@dataclass(frozen=True)
class PageJob:
    """`key` names the result, and follows from the page's content and the settings."""

    key: str
    location: str
    page: Page
    boxes: Layout | None = field(default=None, repr=False)
    earlier: StoredBook | None = None
    """The book's indexed self, whose boxes go to the pages that have not changed."""
    indexed_as: tuple[str, str] | None = None
    """The path and version of a book that is read again, and whose scans must be the same."""


@dataclass(frozen=True)
class BookJob:
    book: Book
    pages: tuple[PageJob, ...]


def page_job(target: Target, book: Book, location: str, page: Page, boxes: Layout | None) -> PageJob:
    key = digest([FORMAT, target.method, target.encoder, *book.key, book.version, page.file, page.part, page.canvas])
    return PageJob(key, location, page, boxes)


def sample_of[Thing](things: Sequence[Thing], page: Callable[[Thing], Page], count: int = _SAMPLE_PAGES) -> list[Thing]:
    """The sample follows from the pages alone, so workers and shards don't change it."""
    return sorted(things, key=lambda thing: digest([page(thing).file, page(thing).part]))[:count]


def in_shards[Thing](
    books: Sequence[Thing], pages: Callable[[Thing], float], pages_a_shard: int
) -> Iterator[list[Thing]]:
    """Group whole books. A book longer than the limit gets a shard to itself."""
    group, count = list[Thing](), 0.0
    for book in books:
        if group and count + pages(book) > pages_a_shard:
            yield group
            group, count = [], 0
        group.append(book)
        count += pages(book)
    if group:
        yield group
