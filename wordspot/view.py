"""One snapshot as a reader sees it: its books and pages by name, less what the reader may not see."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from bovw.arrays import Box
from bovw.errors import BadCallError, NotFoundError
from bovw.recognition.alphabet import RIGHT_TO_LEFT, script_of
from bovw.search.query import Region, Result
from bovw.search.scope import Scope
from storage.annotations.metadata import condition
from storage.books import page_key
from storage.index.catalogue import BookEntry, Catalogue
from storage.index.names import BookNames
from storage.index.register import HIDDEN, OPEN
from storage.index.searcher import Placement, Searcher
from storage.index.shards import BookRecord, PageRecord
from storage.sources.checksums import require_as_indexed
from wordspot.answers import Hit


@dataclass(frozen=True)
class VisibleBook:
    id: str
    rank: int
    entry: BookEntry
    metadata: dict[str, str]
    access: str
    location: str

    @property
    def record(self) -> BookRecord:
        return self.entry.book

    @property
    def title(self) -> str:
        return self.metadata.get("title") or self.record.name


@dataclass(frozen=True)
class VisiblePage:
    book: VisibleBook
    number: int
    record: PageRecord

    def require_scan_as_indexed(self) -> None:
        require_as_indexed(self.book.location, self.record, self.book.record.path, self.book.record.version)

    def region(self, box: Box) -> Region:
        page, (x, y, width, height) = self.record, box
        if page.error:
            raise BadCallError(f"page {self.number} of {self.book.record.name} could not be read at ingest")
        if width <= 0 or height <= 0:
            raise BadCallError("the box needs a width and a height above 0")
        if not (0 <= 2 * x + width <= 2 * page.width and 0 <= 2 * y + height <= 2 * page.height):
            raise BadCallError(
                f"the box {x},{y},{width},{height} is off the page, which is {page.width} by {page.height} pixels"
            )
        return Region(self.book.entry.shard, self.book.record.first_page + self.number - 1, box)


class LibraryView:
    def __init__(self, catalogue: Catalogue, restricted: bool, place: Placement | None) -> None:
        """A `restricted` view heeds each book's `access`, and lacks the hidden ones."""
        self.catalogue, self.snapshot, self._place = catalogue, catalogue.snapshot, place
        self.books: dict[str, VisibleBook] = {}
        for rank, entry in enumerate(catalogue.books):
            metadata, location = catalogue.metadata(entry.book), self.snapshot.sources[entry.book.source]
            access = catalogue.register.access_of(entry.book.id) if restricted else OPEN
            if access != HIDDEN:
                self.books[entry.book.id] = VisibleBook(entry.book.id, rank, entry, metadata, access, location)
        self._by_row = {(book.entry.shard, book.entry.row): book for book in self.books.values()}

    def named(self, name: str, source: str | None = None) -> list[VisibleBook]:
        """Return the books with this name or id."""
        rows = ((entry.shard, entry.row) for entry in self._names.named(name, source))
        return [self._by_row[row] for row in rows if row in self._by_row]

    def book(self, name: str, source: str | None = None) -> VisibleBook:
        books = self.named(name, source)
        if not books:
            raise NotFoundError(f"there is no book {name!r} in the index")
        if len(books) > 1:
            sources = " and ".join(book.record.source for book in books)
            raise BadCallError(f"{name!r} is in the sources {sources}; name the source")
        return books[0]

    def select(self, names: Sequence[str] = (), where: Sequence[str] = ()) -> list[VisibleBook]:
        """Several filters on one field are alternatives, and those on different fields must all hold."""
        chosen = [book for name in names for book in self.named(name) or [self.book(name)]] or [*self.books.values()]
        tests = list(map(condition, where))
        for field in dict(tests):
            if field not in self.fields:
                raise BadCallError(f"no book has the field {field!r}; there are: {', '.join(sorted(self.fields))}")
            chosen = [
                book for book in chosen if any(test(_value(book, field)) for name, test in tests if name == field)
            ]
        return chosen

    @cached_property
    def fields(self) -> set[str]:
        return {"source", "title"} | {field for book in self.books.values() for field in book.metadata}

    @cached_property
    def searcher(self) -> Searcher:
        return Searcher(self.catalogue, self._place)

    def opened(self) -> LibraryView:
        """Load all that searches need, so that none waits for it."""
        _ = self._everything
        return self

    def scope(self, names: Sequence[str], where: Sequence[str]) -> tuple[Scope, list[str]]:
        """Return what a search can cover, and the names of the books that it should cover but are offline."""
        offline = self.searcher.client.missing()
        if not (names or where or offline):
            return replace(self._everything, seconds=defaultdict(float)), []
        books = self.select(names, where)
        scope = self.searcher.scope(book.entry for book in books if book.entry.shard not in offline)
        return scope, [book.record.name for book in books if book.entry.shard in offline]

    def pages(self, book: VisibleBook) -> list[VisiblePage]:
        return [
            VisiblePage(book, number, record) for number, record in enumerate(self.catalogue.pages_of(book.entry), 1)
        ]

    def page(self, name: str, number: int, source: str | None = None) -> VisiblePage:
        book = self.book(name, source)
        if not 1 <= number <= book.record.pages:
            raise NotFoundError(f"there is no page {number} in {book.record.name}, which has {book.record.pages}")
        return VisiblePage(
            book, number, self.catalogue.shards[book.entry.shard].pages[book.record.first_page + number - 1]
        )

    def page_of_file(self, file: str, part: int = 1, source: str | None = None) -> VisiblePage:
        key = page_key(file, part)
        path = PurePosixPath(key[0])
        near = [book for folder in (path, *path.parents) for book in self.named(str(folder), source)]
        within = (
            book
            for book in self.books.values()
            if book.record.path.startswith(f"{key[0]}/") and source in (None, book.record.source)
        )
        for books in (near, within):
            pages = (page for book in books for page in self.pages(book))
            found = [page for page in pages if page_key(page.record.file, page.record.part) == key]
            if len(sources := sorted({page.book.record.source for page in found})) > 1:
                raise BadCallError(f"{file!r} is in the sources {' and '.join(sources)}; name the source")
            if found:
                return found[0]
        raise NotFoundError(f"there is no page {f'{part} in ' * (part > 1)}{file!r} in the index")

    def hit(self, result: Result) -> Hit:
        page = self.catalogue.shards[result.shard].pages[result.page]
        book, direction = self._by_row[result.shard, page.book], -1 if script_of(result.reading) in RIGHT_TO_LEFT else 1
        parts = tuple(_within(box, page) for box in result.parts)[::direction]
        return Hit(
            source=book.record.source,
            book=book.record.name,
            book_id=book.id,
            title=book.metadata.get("title", ""),
            page=result.page - book.record.first_page + 1,
            file=page.file,
            box=parts[0],
            score=float(f"{result.score:.4g}"),
            confident=result.confident,
            guess=result.reading,
            parts=parts if len(parts) > 1 else (),
            order=(book.rank, result.page, direction * result.position),
        )

    @cached_property
    def _names(self) -> BookNames:
        return BookNames(self.catalogue)

    @cached_property
    def _everything(self) -> Scope:
        return self.searcher.scope(book.entry for book in self.books.values())


def _value(book: VisibleBook, field: str) -> str:
    return {"source": book.record.source, "title": book.title}.get(field) or book.metadata.get(field, "")


def _within(box: Box, page: PageRecord) -> Box:
    x, y = max(0, min(box[0], page.width - 1)), max(0, min(box[1], page.height - 1))
    return x, y, max(1, min(box[2], page.width - x)), max(1, min(box[3], page.height - y))
