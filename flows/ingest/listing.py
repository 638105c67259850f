"""List the sources of a run, and name them. One that is missing or empty does not stop the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from bovw.errors import BadCallError, SourceError, StorageError, UnreadableError
from flows.cluster.connection import Workers, require_source
from flows.cluster.guard import Task, guarded_map
from flows.cluster.jobs import Target
from flows.cluster.outages import reaching
from flows.runs.reports import SourceFailure
from flows.settings import Settings
from storage.books import Book, Key
from storage.index.catalogue import Catalogue
from storage.locations import is_bucket, is_web, split_source
from storage.sources.checksums import format_1_version
from storage.sources.items import Item, Kind, find_items
from storage.sources.opening import failed_book, open_item


@dataclass(frozen=True)
class Source:
    name: str
    location: str
    items: list[Item]


@dataclass
class Listed:
    sources: list[Source] = field(default_factory=list)
    failed: list[SourceFailure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Lister:
    """Looks at sources through the cluster where there is one, as it may see some that this machine doesn't."""

    workers: Workers
    target: Target
    settings: Settings

    def call[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        return Task(self.workers(), function, *arguments).result() if self.settings.cluster else function(*arguments)

    def items_in(self, location: str, indexed: set[str]) -> list[Item]:
        if self.settings.cluster:
            require_source(self.workers(), location)
        try:
            return self.call(find_items, location, indexed)
        except (StorageError, OSError) as error:
            raise SourceError(str(error)) from error

    def books_in(self, source: Source, items: Sequence[Item]) -> list[tuple[Item, Book]]:
        """A manifest on the web is all of its source, so one that can't be read raises `SourceError`."""
        books, opener = [], partial(_open, self.target.run, source.location)
        for item, result in guarded_map(self.workers(), opener, items, self.settings.page_seconds) if items else ():
            if isinstance(result, UnreadableError) and is_web(source.location):
                raise SourceError(f"can't read {source.location}: {result}")
            found = [failed_book(item, result)] if isinstance(result, UnreadableError) else result
            books += [(item, replace(book, source=source.name)) for book in found]
        return books

    def list_sources(self, catalogue: Catalogue) -> Listed:
        listed, known = Listed(), dict(catalogue.snapshot.sources)
        versions = {entry.book.key: format_1_version(entry.book.version) for entry in catalogue.books}
        for name, location in dict.fromkeys(map(split_source, self.settings.sources)):
            name = name or next((name for name, place in known.items() if place == location), None)
            try:
                items = self.items_in(location, {path for source, path in versions if source == name})
                listed.notes += [passed_over(item.path) for item in items if item.kind is Kind.NOT_READ]
                if not (items := [item for item in items if item.kind is not Kind.NOT_READ]):
                    raise SourceError(f"there are no page images or books in {location}")
            except SourceError as error:
                listed.failed.append(SourceFailure(name or _stem(location), location, str(error)))
                continue
            name = name or _name_for(location, items, known, versions)
            if any(source.name == name and source.location != location for source in listed.sources):
                raise BadCallError(f"two sources are named {name}")
            if not any(source.name == name for source in listed.sources):
                listed.sources.append(Source(name, location, items))
            known[name] = location
        return listed


def passed_over(file: str) -> str:
    is_manifest = file.endswith("manifest.json")
    return f"passed over {file}: " + (
        "name a manifest as a source to fetch its pages" if is_manifest else "not a format that is read"
    )


def _open(run: str, location: str, item: Item) -> list[Book] | UnreadableError:
    try:
        with reaching(run, location):
            return open_item(location, item)
    except UnreadableError as error:
        return error


def _name_for(location: str, items: list[Item], known: dict[str, str], versions: dict[Key, str]) -> str:
    """Name a source after its folder or file, unless it is one that the index knows and that has moved."""
    for name, place in known.items():
        gone = not (is_web(place) or is_bucket(place) or Path(place).exists())
        if gone and any(versions.get((name, item.path)) == format_1_version(item.version) for item in items):
            return name
    stem = _stem(location)
    return next(name for number in count(1) if (name := stem if number == 1 else f"{stem}-{number}") not in known)


def _stem(location: str) -> str:
    path = PurePosixPath(urlsplit(location).path if is_web(location) else location)
    folder = path.parent if path.stem.lower() in ("manifest", "mets") else path
    return (folder.name or urlsplit(location).hostname or "source").encode(errors="replace").decode()
