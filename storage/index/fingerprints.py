"""Fingerprints of every page that the index has ever taken in. They tell which books share their scans.

They outlast removal, purging and rollback, as a restriction must. Nothing of a page can be rebuilt from them.
"""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from bovw.index.schema import PAGE_STARTS, POSTERIORS
from bovw.recognition.posteriors import HYPHEN, letters_in
from storage.books import Page, digest
from storage.index.bundle_writer import BundleWriter
from storage.index.bundles import Bundle
from storage.index.shards import PageRecord, StoredShard
from storage.index.store import Store

_TEXT_WORDS, _TEXT_LEGIBILITY = 15, 0.1
"""A page with less is a picture: a plate, a photograph, or a scanner's target."""
_TELLING_PICTURES = 5
"""More than a scanner has targets."""
_END_PAGES, _LONG_BOOK_PAGES = 2, 8
"""In longer books, a shared page at either end is taken for the scanning house's notice."""
_MOST_HOLDERS = 20
"""A page in more books than this is no book's own."""


class Fingerprint(NamedTuple):
    """One page of one version of a book. Blank and unread pages have none. Digests are cut to 64 bits."""

    book: int
    content: int
    sizes: int
    """A digest of the sizes of the book's files, which says without reading them whether they may be known."""
    file: int
    pixels: int
    """Where `file` is 0, this stands for the page's reading, as its scan could not be had."""
    is_text: bool
    at_an_end: bool
    """Whether it is among the first or last pages of a long book."""
    pictures: int
    """The number of the book's pages, where none of them is text, and else 0."""


_SCHEMA = pa.schema(
    (name, pa.bool_() if kind is bool else pa.uint64()) for name, kind in Fingerprint.__annotations__.items()
)


def content_of(pages: Iterable[Page]) -> str:
    return digest([(page.checksum, page.frame) for page in pages])


def sizes_of(pages: Iterable[Page]) -> str:
    return digest([page.file if page.is_remote else (page.size, page.frame) for page in pages])


def fingerprints_of(book: str, pages: Sequence[PageRecord]) -> list[Fingerprint]:
    inked = {number: page for number, page in enumerate(pages) if page.pixel_checksum}
    texts = {n for n, page in inked.items() if page.words >= _TEXT_WORDS and page.legibility >= _TEXT_LEGIBILITY}
    pictures = 0 if texts else len({page.pixel_checksum for page in inked.values()})
    own = _number(book), _number(content_of(pages)), _number(sizes_of(pages))
    return [
        Fingerprint(
            *own,
            _number(digest([page.checksum, page.frame])) if page.checksum else 0,
            _number(page.pixel_checksum),
            number in texts,
            len(pages) >= _LONG_BOOK_PAGES and not _END_PAGES <= number < len(pages) - _END_PAGES,
            pictures,
        )
        for number, page in inked.items()
    ]


def fingerprints_of_readings(shard: StoredShard, row: int) -> list[Fingerprint]:
    """These need no scans, but match only a page that reads exactly the same."""
    arrays, pages = shard.bundle.arrays(only=(POSTERIORS.name, PAGE_STARTS.name)), []
    for number, page in shard.pages_of(row) if POSTERIORS.name in arrays else ():
        letters = letters_in(POSTERIORS.of(arrays)[slice(*PAGE_STARTS.of(arrays)[number : number + 2])])
        reading = digest([page.width, page.height, letters[letters > HYPHEN].tolist()])
        pages.append(replace(page, checksum="", pixel_checksum=reading if page.words > 1 else ""))
    return fingerprints_of(shard.books[row].id, pages)


def keep_fingerprints(store: Store, table: pa.Table) -> str:
    writer = BundleWriter(store, f"fingerprints/{(name := uuid.uuid4().hex)}")
    writer.add_records("pages", table)
    writer.finish({})
    return name


def as_table(fingerprints: Sequence[Fingerprint]) -> pa.Table:
    return pa.Table.from_pylist([fingerprint._asdict() for fingerprint in fingerprints], _SCHEMA)


def load_fingerprints(store: Store, name: str) -> pa.Table:
    return Bundle(store, f"fingerprints/{name}").records("pages")


class Fingerprints:
    def __init__(self, parts: Iterable[pa.Table]) -> None:
        self.table = pa.concat_tables([_SCHEMA.empty_table(), *parts])

    def of_books(self, books: Iterable[str]) -> list[Fingerprint]:
        return self._rows(self._has("book", map(_number, books)))

    def books(self) -> set[str]:
        return set(map(_id, pc.unique(self.table["book"]).to_pylist()))

    def known_sizes(self, digests: set[str]) -> set[str]:
        known = set(pc.unique(self.table["sizes"]).to_pylist())
        return {sizes for sizes in digests if _number(sizes) in known}

    def books_with(self, contents: set[str]) -> dict[str, list[str]]:
        """Return the books that have, or once had, each content."""
        holders = defaultdict[int, dict[str, None]](dict)
        for row in self._rows(self._has("content", map(_number, contents))):
            holders[row.content][_id(row.book)] = None
        return {content: list(holders[_number(content)]) for content in contents}

    @property
    def has_readings(self) -> bool:
        return bool(pc.any(self._has("file", [0])).as_py())

    def unseen(self, fingerprints: Sequence[Fingerprint]) -> list[Fingerprint]:
        """Leave out the pages that the same book has had before."""
        before = self._rows(self._has("book", {page.book for page in fingerprints}))
        seen = {(page.book, key) for page in before for key in _keys(page)}
        return [page for page in fingerprints if not any((page.book, key) in seen for key in _keys(page))]

    def sharing(self, fingerprints: Sequence[Fingerprint]) -> dict[str, list[str]]:
        """For each book of these pages, return the others that share scans with it."""
        keys, holders = {key for page in fingerprints for key in _keys(page)}, defaultdict[int, list[Fingerprint]](list)
        for other in self._rows(pc.or_(self._has("file", keys), self._has("pixels", keys))):
            for key in _keys(other):
                holders[key].append(other)
        common = {key for key, pages in holders.items() if len({page.book for page in pages}) > _MOST_HOLDERS}
        shared = defaultdict[tuple[int, int], dict[int, tuple[Fingerprint, Fingerprint]]](dict)
        for page in fingerprints:
            for other in (other for key in _keys(page) if key not in common for other in holders[key]):
                if other.book != page.book:
                    shared[page.book, other.book][page.pixels] = page, other
        related = defaultdict[str, list[str]](list)
        for (book, other_book), pairs in shared.items():
            if _are_own_pages(list(pairs.values())):
                related[_id(book)].append(_id(other_book))
        return dict(related)

    def _has(self, column: str, values: Iterable[int]) -> pa.ChunkedArray:
        return pc.is_in(self.table[column], pa.array(list(values), pa.uint64()))

    def _rows(self, mask: pa.ChunkedArray) -> list[Fingerprint]:
        return [Fingerprint(**row) for row in self.table.filter(mask).to_pylist()]


def _are_own_pages(pairs: list[tuple[Fingerprint, Fingerprint]]) -> bool:
    """Whether the pages that two books share are more than a scanner's targets and notices."""
    has_text = any(page.is_text and not (page.at_an_end and other.at_an_end) for page, other in pairs)
    is_half_an_album = any(0 < page.pictures <= 2 * len(pairs) for page in pairs[0])
    return has_text or is_half_an_album or len(pairs) >= _TELLING_PICTURES


def _keys(page: Fingerprint) -> list[int]:
    return [page.file, page.pixels] if page.file else [page.pixels]


def _number(hexadecimal: str) -> int:
    return int(hexadecimal[:16], 16)


def _id(number: int) -> str:
    return f"{number:016x}"
