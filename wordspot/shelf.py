"""One snapshot, opened: its books by name, and its searcher."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from unicodedata import normalize

import numpy as np

from bovw.alphabet import RIGHT_TO_LEFT, script_of
from bovw.arrays import Array, Box
from bovw.errors import BadCallError
from bovw.method import Searcher, ShardArrays, load_method
from bovw.query import Match, Region
from storage.books import Page
from storage.boxes import page_key
from storage.bundles import Bundle
from storage.catalogue import Catalogue, PageRecord, Shelved
from storage.encoders import read_encoder
from storage.scans import read_image
from storage.snapshots import Snapshot
from storage.store import Store
from wordspot.answers import Hit


class Shelf(Catalogue):
    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        super().__init__(store, snapshot)
        self.vocabulary = Bundle(store, f"vocabularies/{snapshot.vocabulary}")

    @cached_property
    def searcher(self) -> Searcher:
        method = load_method(self.snapshot.method, read_encoder(self.store, self.snapshot.encoder))
        shards = [
            ShardArrays(shard.bundle.arrays(), ranks) for shard, ranks in zip(self.shards, self.ranks(), strict=True)
        ]
        return method.open(self.vocabulary.arrays(), shards)

    @cached_property
    def _by_name(self) -> dict[str, list[Shelved]]:
        entries = defaultdict(list)
        for entry in self.books:
            for name in {entry.book.name, entry.book.path}:
                entries[normalize("NFC", name)].append(entry)
        return dict(entries)

    def named(self, book: str, source: str | None = None) -> list[Shelved]:
        entries = self._by_name.get(normalize("NFC", book).rstrip("/"), [])
        return [entry for entry in entries if source in (None, entry.book.source)]

    def allowed(self, books: Sequence[str] | None) -> list[Array]:
        """Say for each book of each shard whether a search covers it."""
        if not books:
            return [shard.live for shard in self.shards]
        allowed = [np.zeros_like(shard.live) for shard in self.shards]
        for name in books:
            if not self.named(name):
                raise BadCallError(f"there is no book {name!r} in the index")
            for entry in self.named(name):
                allowed[entry.shard][entry.row] = True
        return allowed

    def find_page(self, book: str | None, page: int | None, file: str | None, source: str | None) -> tuple[int, int]:
        """Return the shard and the row there of a page named by its file, or by its book and number."""
        if file is not None:
            key = page_key(Page(file, page or 1 if book is None else 1))
            path = PurePosixPath(key.file)
            found = [
                (entry, row)
                for folder in (path, *path.parents)
                for entry in self.named(str(folder), source)
                for row, record in self.pages_of(entry)
                if page_key(Page(record.file, record.part)) == key
            ]
            wanted = f"page file {file!r}"
        elif book is not None and page is not None:
            entries = [entry for entry in self.named(book, source) if 1 <= page <= entry.book.pages]
            found, wanted = (
                [(entry, entry.book.first_page + page - 1) for entry in entries],
                f"page {page} of {book!r}",
            )
        else:
            raise BadCallError("a box needs a page: give a file, or a book and a page number")
        if not found:
            raise BadCallError(f"there is no {wanted} in the index")
        if len(sources := sorted({entry.book.source for entry, _ in found})) > 1:
            raise BadCallError(f"{wanted} is in the sources {' and '.join(sources)}; name the source")
        return found[0][0].shard, found[0][1]

    def place_of(self, page: Page) -> tuple[str, str, int]:
        """Return the source, book and page number of a page's file."""
        number, row = self.find_page(None, page.part, page.file, None)
        book = self.shards[number].books[self.shards[number].pages[row].book]
        return book.source, book.name, row - book.first_page + 1

    def region(self, shard: int, row: int, box: Box) -> Region:
        page, (x, y, width, height) = self.shards[shard].pages[row], box
        if page.error:
            raise BadCallError(f"{page.file} could not be read: {page.error}")
        if width <= 0 or height <= 0:
            raise BadCallError("the box needs a width and a height above 0")
        if not (0 <= 2 * x + width <= 2 * page.width and 0 <= 2 * y + height <= 2 * page.height):
            raise BadCallError(
                f"the box {x},{y},{width},{height} is off the page, which is {page.width} by {page.height} pixels"
            )
        return Region(shard, row, box)

    def hit(self, match: Match) -> Hit:
        shard = self.shards[match.shard]
        page = shard.pages[match.page]
        book, parts = shard.books[page.book], tuple(_within(box, page) for box in match.parts)
        if len(parts) > 1 and script_of(match.reading) in RIGHT_TO_LEFT:
            parts = parts[::-1]
        number, score = match.page - book.first_page + 1, float(f"{match.score:.4g}")
        return Hit(
            book.source,
            book.name,
            number,
            page.file,
            parts[0],
            score,
            match.confident,
            match.reading,
            parts * (len(parts) > 1),
        )

    def scan(self, shard: int, row: int) -> Array:
        page = self.shards[shard].pages[row]
        location = self.snapshot.sources[self.shards[shard].books[page.book].source]
        return read_image(Path(location) / page.file, page.part)


def _within(box: Box, page: PageRecord) -> Box:
    x, y = min(box[0], page.width - 1), min(box[1], page.height - 1)
    return max(x, 0), max(y, 0), max(1, min(box[2], page.width - x)), max(1, min(box[3], page.height - y))
