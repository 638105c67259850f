"""One snapshot as a reader sees it: its books and pages by name, less what the reader may not see."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from bovw.alphabet import RIGHT_TO_LEFT, script_of
from bovw.arrays import Box
from bovw.errors import BadCallError, NotFoundError
from bovw.fleet import Fleet, Scope
from bovw.query import Match, Region
from storage.books import page_key
from storage.catalogue import Catalogue, Shelved
from storage.metadata import condition
from storage.register import HIDDEN, OPEN
from storage.shards import BookRecord, PageRecord
from storage.sources.checksums import require_as_indexed
from wordspot.answers import Hit


@dataclass(frozen=True)
class Volume:
    """A book on the shelf."""

    id: str
    rank: int
    entry: Shelved
    metadata: dict[str, str]
    access: str
    location: str

    @property
    def book(self) -> BookRecord:
        return self.entry.book

    @property
    def title(self) -> str:
        return self.metadata.get("title") or self.book.name


@dataclass(frozen=True)
class Leaf:
    """A page of a volume."""

    volume: Volume
    number: int
    record: PageRecord

    def require_scan_as_indexed(self) -> None:
        require_as_indexed(self.volume.location, self.record, self.volume.book.path, self.volume.book.version)

    def region(self, box: Box) -> Region:
        page, (x, y, width, height) = self.record, box
        if page.error:
            raise BadCallError(f"page {self.number} of {self.volume.book.name} could not be read at ingest")
        if width <= 0 or height <= 0:
            raise BadCallError("the box needs a width and a height above 0")
        if not (0 <= 2 * x + width <= 2 * page.width and 0 <= 2 * y + height <= 2 * page.height):
            raise BadCallError(
                f"the box {x},{y},{width},{height} is off the page, which is {page.width} by {page.height} pixels"
            )
        return Region(self.volume.entry.shard, self.volume.book.first_page + self.number - 1, box)


class Shelf:
    def __init__(self, catalogue: Catalogue, restricted: bool, place: Callable[[Catalogue], Fleet] | None) -> None:
        """A `restricted` shelf heeds each book's `access`, and lacks the hidden ones. `place` puts shards elsewhere."""
        self.catalogue, self.snapshot, self._place = catalogue, catalogue.snapshot, place
        self.volumes: dict[str, Volume] = {}
        for rank, entry in enumerate(catalogue.books):
            metadata, location = catalogue.metadata(entry.book), self.snapshot.sources[entry.book.source]
            access = catalogue.register.access_of(entry.book.id) if restricted else OPEN
            volume = Volume(entry.book.id, rank, entry, metadata, access, location)
            if volume.access != HIDDEN:
                self.volumes[volume.id] = volume
        self._by_row = {(volume.entry.shard, volume.entry.row): volume for volume in self.volumes.values()}

    def named(self, book: str, source: str | None = None) -> list[Volume]:
        """Return the volumes with this name or id."""
        return [
            self._by_row[key] for e in self.catalogue.named(book, source) if (key := (e.shard, e.row)) in self._by_row
        ]

    def volume(self, book: str, source: str | None = None) -> Volume:
        volumes = self.named(book, source)
        if not volumes:
            raise NotFoundError(f"there is no book {book!r} in the index")
        if len(volumes) > 1:
            raise BadCallError(
                f"{book!r} is in the sources {' and '.join(v.book.source for v in volumes)}; name the source"
            )
        return volumes[0]

    def select(self, books: Sequence[str] = (), where: Sequence[str] = ()) -> list[Volume]:
        """Several filters on one field are alternatives, and those on different fields must all hold."""
        chosen = [volume for name in books for volume in self.named(name) or [self.volume(name)]] or list(
            self.volumes.values()
        )
        tests = list(map(condition, where))
        for field in dict(tests):
            if field not in self.fields:
                raise BadCallError(f"no book has the field {field!r}; there are: {', '.join(sorted(self.fields))}")
            chosen = [v for v in chosen if any(test(_value(v, field)) for name, test in tests if name == field)]
        return chosen

    @cached_property
    def fields(self) -> set[str]:
        return {"source", "title"} | {field for volume in self.volumes.values() for field in volume.metadata}

    @cached_property
    def fleet(self) -> Fleet:
        return self._place(self.catalogue) if self._place else self.catalogue.local_fleet

    def opened(self) -> Shelf:
        """Load all that searches need, so that none waits for it."""
        _ = self.catalogue.engine, self._everything
        return self

    def scope(self, books: Sequence[str], where: Sequence[str]) -> tuple[Scope, list[str]]:
        """Return what a search can cover, and the names of the books that it should cover but are offline."""
        offline = self.fleet.missing()
        if not (books or where or offline):
            return replace(self._everything, seconds=defaultdict(float)), []
        volumes = self.select(books, where)
        scope = self.catalogue.scope((v.entry for v in volumes if v.entry.shard not in offline), self.fleet)
        return scope, [volume.book.name for volume in volumes if volume.entry.shard in offline]

    def leaves(self, volume: Volume) -> list[Leaf]:
        pages = self.catalogue.shards[volume.entry.shard].pages_of(volume.entry.row)
        return [Leaf(volume, number, record) for number, (_, record) in enumerate(pages, 1)]

    def leaf(self, book: str, page: int, source: str | None = None) -> Leaf:
        volume = self.volume(book, source)
        if not 1 <= page <= volume.book.pages:
            raise NotFoundError(f"there is no page {page} in {volume.book.name}, which has {volume.book.pages}")
        return Leaf(volume, page, self.catalogue.shards[volume.entry.shard].pages[volume.book.first_page + page - 1])

    def leaf_of_file(self, file: str, part: int = 1, source: str | None = None) -> Leaf:
        key = page_key(file, part)
        path = PurePosixPath(key[0])
        near = [volume for folder in (path, *path.parents) for volume in self.named(str(folder), source)]
        within = (
            v for v in self.volumes.values() if v.book.path.startswith(f"{key[0]}/") and source in (None, v.book.source)
        )
        for volumes in (near, within):
            found = [
                leaf for v in volumes for leaf in self.leaves(v) if page_key(leaf.record.file, leaf.record.part) == key
            ]
            if len(sources := sorted({leaf.volume.book.source for leaf in found})) > 1:
                raise BadCallError(f"{file!r} is in the sources {' and '.join(sources)}; name the source")
            if found:
                return found[0]
        raise NotFoundError(f"there is no page {f'{part} in ' * (part > 1)}{file!r} in the index")

    def hit(self, match: Match) -> Hit:
        page = self.catalogue.shards[match.shard].pages[match.page]
        volume, parts = self._by_row[match.shard, page.book], tuple(_within(box, page) for box in match.parts)
        direction = -1 if script_of(match.reading) in RIGHT_TO_LEFT else 1
        book, parts = volume.book, parts[::direction]
        return Hit(
            source=book.source,
            book=book.name,
            book_id=volume.id,
            title=volume.metadata.get("title", ""),
            page=match.page - book.first_page + 1,
            file=page.file,
            box=parts[0],
            score=float(f"{match.score:.4g}"),
            confident=match.confident,
            guess=match.reading,
            parts=parts if len(parts) > 1 else (),
            order=(volume.rank, match.page, direction * match.position),
        )

    @cached_property
    def _everything(self) -> Scope:
        return self.catalogue.scope((volume.entry for volume in self.volumes.values()), self.fleet)


def _value(volume: Volume, field: str) -> str:
    return {"source": volume.book.source, "title": volume.title}.get(field) or volume.metadata.get(field, "")


def _within(box: Box, page: PageRecord) -> Box:
    x, y = max(0, min(box[0], page.width - 1)), max(0, min(box[1], page.height - 1))
    return x, y, max(1, min(box[2], page.width - x)), max(1, min(box[3], page.height - y))
