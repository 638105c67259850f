"""Decide what an ingest has to do: which books are new or changed, and which must wait."""

import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from distributed import Client

from bovw.errors import BadCallError, UnreadableError, WordspotError
from flows.cluster import Workers
from flows.guard import Task, guarded_map
from flows.jobs import BookJob, PageJob, Target, page_job
from flows.settings import Settings
from storage.books import Book, digest, name_of, order_of, page_key
from storage.boxes import GivenBoxes, PageKey
from storage.catalogue import Catalogue
from storage.layouts import Layout
from storage.locations import is_bucket, is_web, split_source
from storage.sources.items import Item, Kind, find_items
from storage.sources.opening import failed_book, open_item

_Versions = dict[str, dict[str, set[str]]]
"""By source and path: the versions of a book that need no reading."""


@dataclass
class Plan:
    sources: dict[str, str] = field(default_factory=dict)
    jobs: list[BookJob] = field(default_factory=list)
    unchanged: int = 0
    waiting: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def pages(self) -> list[PageJob]:
        return [page for job in self.jobs for page in job.pages]


def make_plan(
    workers: Workers, target: Target, settings: Settings, boxes: GivenBoxes | None, catalogue: Catalogue
) -> Plan:
    plan, versions = Plan(), _versions(catalogue, settings.retry_failed)
    withdrawn = {entry[:2] for entry in catalogue.snapshot.withdrawn}
    books: list[Book] = []
    for name, location in dict.fromkeys(map(split_source, settings.sources)):
        known = catalogue.snapshot.sources | plan.sources
        name = name or next((name for name, place in known.items() if place == location), None)
        indexed = set(versions.get(name or "", ()))
        # A remote cluster may see sources that this machine doesn't.
        listing = Task(workers(), find_items, location, indexed) if settings.cluster else None
        items = listing.result() if listing else find_items(location, indexed)
        plan.notes += [f"passed over {item.path}: {_why_not(item)}" for item in items if item.kind is Kind.NOT_READ]
        items = [item for item in items if item.kind is not Kind.NOT_READ]
        if not items:
            raise BadCallError(f"there are no page images or books in {location}")
        name = name or _name_for(location, items, known, versions)
        if plan.sources.setdefault(name, location) != location:
            raise BadCallError(f"two sources are named {name}")
        wanted = []
        for item in items:
            if not (boxes or settings.detect) and item.files and _is_known(item.version, versions[name].get(item.path)):
                plan.unchanged += 1
            elif 0 <= time.time() - item.changed < 60 * settings.settle_minutes:
                plan.waiting.append(name_of(name, item.path))
            else:
                wanted.append(item)
        opened = _open(workers(), location, wanted, settings.page_seconds) if wanted else []
        books += [replace(book, source=name) for book in opened]
    layouts, strays = boxes.match(books) if boxes else ({}, [])
    plan.notes += [f"the boxes for {stray} fit no page" for stray in dict.fromkeys(strays)]
    for book in sorted(books, key=lambda book: order_of(book.source, book.path)):
        job = _job(target, book, plan.sources[book.source], layouts, settings.detect)
        if _is_known(job.book.version, versions[book.source].get(book.path)):
            plan.unchanged += 1
        elif (book.source, book.path) not in withdrawn:
            plan.jobs.append(job)
    return plan


def _versions(catalogue: Catalogue, retry_failed: bool) -> _Versions:
    versions: _Versions = defaultdict(lambda: defaultdict(set))
    for entry in [*catalogue.books, *map(catalogue.aside, catalogue.snapshot.held)]:
        book = entry.book
        versions[book.source][book.path] |= (
            {book.version} if book.version and not (retry_failed and book.failed) else set()
        )
    return versions


def _is_known(version: str, known: set[str] | None) -> bool:
    """A run without `--boxes` or `--detect` leaves be what an earlier run was told."""
    return any(version in (other, other.partition("+")[0]) for other in known or ())


def _open(client: Client, location: str, items: list[Item], seconds: float) -> list[Book]:
    books = []
    try:
        for item, result in guarded_map(client, partial(open_item, location), items, seconds):
            books += [failed_book(item, result)] if isinstance(result, UnreadableError) else result
    except UnreadableError as error:
        raise WordspotError(f"can't read {location}: {error}") from None
    return books


def _why_not(item: Item) -> str:
    return (
        "name a manifest as a source to fetch its pages" if item.path.endswith(".json") else "not a format that is read"
    )


def _name_for(location: str, items: list[Item], known: dict[str, str], versions: _Versions) -> str:
    """Name a source after its folder or file, unless it is one that the index knows and that has moved."""
    for name, place in known.items():
        gone = not (is_web(place) or is_bucket(place) or Path(place).exists())
        if gone and any(_is_known(item.version, versions[name].get(item.path)) for item in items):
            return name
    path = PurePosixPath(urlsplit(location).path if is_web(location) else location)
    stem = (
        (path.parent if path.stem.lower() in ("manifest", "mets") else path).name
        or urlsplit(location).hostname
        or "source"
    )
    stem = stem.encode(errors="replace").decode()
    return next(name for number in count(1) if (name := stem if number == 1 else f"{stem}-{number}") not in known)


def _job(target: Target, book: Book, location: str, layouts: dict[PageKey, Layout], detect: bool) -> BookJob:
    given = [layouts.get(page_key(page.file, page.part)) if layouts else None for page in book.pages]
    if book.version and (any(given) or detect):
        told = digest([detect, *(entry and (entry.boxes.tolist(), entry.size) for entry in given)])
        book = replace(book, version=f"{book.version}+{told}")
    if detect:
        book = replace(book, pages=tuple(replace(page, photograph=True) for page in book.pages))
    pages = tuple(page_job(target, book, location, page, boxes) for page, boxes in zip(book.pages, given, strict=True))
    return BookJob(replace(book, pages=()), pages)
