"""Decide what an ingest has to do: which sources, which books, and in which shards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import regex
from distributed import Client

from bovw.arrays import Box
from bovw.errors import BadCallError
from flows.tasks import BookJob, PageJob, Target
from storage.books import Book, Page, digest, find_books, list_pages, order_of
from storage.boxes import page_key
from storage.catalogue import Catalogue


@dataclass(frozen=True)
class Plan:
    sources: dict[str, str]
    jobs: list[BookJob]
    unchanged: int

    @property
    def pages(self) -> list[PageJob]:
        return [page for job in self.jobs for page in job.pages]

    def shards(self, pages_a_shard: int) -> Iterator[list[BookJob]]:
        """Group whole books. A book longer than the limit gets a shard to itself."""
        group: list[BookJob] = []
        pages = 0
        for job in self.jobs:
            if group and pages + len(job.pages) > pages_a_shard:
                yield group
                group, pages = [], 0
            group.append(job)
            pages += len(job.pages)
        if group:
            yield group


def make_plan(
    client: Client, target: Target, sources: Sequence[str], boxes: dict[Page, list[Box]], catalogue: Catalogue | None
) -> Plan:
    indexed = (
        {(entry.book.source, entry.book.path): entry.book.version for entry in catalogue.books} if catalogue else {}
    )
    known = dict(catalogue.snapshot.sources) if catalogue else {}
    located, books = dict[str, str](), list[Book]()
    for name, location in map(split_source, sources):
        found = client.submit(find_books, "", location, pure=False).result()
        if not found:
            raise BadCallError(f"there are no page images in {location}")
        name = name or _name_for(location, found, known | located, indexed)
        if located.setdefault(name, location) != location:
            raise BadCallError(f"two sources are named {name}")
        books += [replace(book, source=name) for book in found]
    books = sorted(set(books), key=lambda book: order_of(book.source, book.path))
    by_file = _by_file(boxes, books)
    books = [_with_boxes(book, by_file) for book in books]
    changed = [book for book in books if not _is_indexed(book, indexed.get((book.source, book.path)))]
    listed = client.gather([client.submit(list_pages, book, located[book.source], pure=False) for book in changed])
    jobs = [
        BookJob(book, tuple(_page_job(target, book, located[book.source], page, boxes) for page in pages))
        for book, pages in zip(changed, listed, strict=True)
    ]
    return Plan(located, jobs, len(books) - len(changed))


def split_source(source: str) -> tuple[str | None, str]:
    """A source is a path, or NAME=PATH."""
    named = None if Path(source).exists() else regex.fullmatch(r"([\w.-]+)=(.+)", source)
    return named[1] if named else None, str(Path(named[2] if named else source).expanduser().resolve())


def _name_for(location: str, books: list[Book], known: dict[str, str], indexed: dict[tuple[str, str], str]) -> str:
    """Name a source by its folder, unless it is one that the index knows, there or moved."""
    for name, place in known.items():
        if place == location:
            return name
    for name, place in known.items():
        if not Path(place).exists() and any(_is_indexed(book, indexed.get((name, book.path))) for book in books):
            return name
    stem = Path(location).name or "source"
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}") not in known)


def _is_indexed(book: Book, version: str | None) -> bool:
    """A run without boxes leaves a book's earlier boxes be."""
    return version is not None and book.version in (version, version.partition("+")[0])


def _by_file(boxes: dict[Page, list[Box]], books: list[Book]) -> dict[str, list[tuple[int, list[Box]]]]:
    by_file: dict[str, list[tuple[int, list[Box]]]] = {}
    for page, on_page in boxes.items():
        by_file.setdefault(page.file, []).append((page.part, on_page))
    files = {page_key(Page(file)).file for book in books for file in book.files}
    if by_file and not by_file.keys() & files:
        raise BadCallError(f"the boxes name pages such as {min(by_file)!r}, but the source's are like {min(files)!r}")
    return by_file


def _with_boxes(book: Book, by_file: dict[str, list[tuple[int, list[Box]]]]) -> Book:
    boxes = [by_file.get(page_key(Page(file)).file) for file in book.files]
    return replace(book, version=f"{book.version}+{digest(boxes)}") if any(boxes) else book


def _page_job(target: Target, book: Book, location: str, page: Page, boxes: dict[Page, list[Box]]) -> PageJob:
    key = digest([target.method, target.encoder, book.source, book.version, page.file, page.part])
    return PageJob(key, location, page, tuple(boxes.get(page_key(page), ())))
