"""Train vocabularies and build shards on the workers, from pages just read or from those of earlier shards."""

import json
import uuid
from collections import deque
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import asdict, replace
from functools import cache
from itertools import islice
from typing import Any

from distributed import Client, worker_client

from bovw.arrays import Arrays
from bovw.errors import UnreadableError
from bovw.method import Size
from flows.guard import Task
from flows.jobs import BookJob, PageJob, StoredBook, StoredPage, Target
from flows.pages import extract, failed_page, method_of
from storage.bundles import Bundle, write_bundle
from storage.catalogue import PURGED, BookRecord, PageRecord, StoredShard, write_shard
from storage.work import ReadPage, load_page

_TRAINING_TASKS = 4
_Content = tuple[BookRecord, list[PageRecord], list[Arrays]]


def train_vocabulary(target: Target, sample: Sequence[PageJob | StoredPage], size: Size) -> str:
    stored = _Stored(target)
    pages = [_read(target, job).arrays if isinstance(job, PageJob) else stored.page(job) for job in sample]

    def spread(function: Callable[[Any], Any], jobs: Iterable[Any]) -> list[Any]:
        """Only a few tasks are out at a time, as each is a copy of its part of the sample."""
        client: Client
        waiting, flying, results = iter(jobs), deque[Task[list[Any]]](), []
        with worker_client() as client:
            while batch := list(islice(waiting, 8)):
                flying.append(Task(client, _each, function, batch))
                results += flying.popleft().result() if len(flying) > _TRAINING_TASKS else []
            return results + [result for task in flying for result in task.result()]

    name = uuid.uuid4().hex
    write_bundle(target.store, f"vocabularies/{name}", method_of(target).fit(pages, size, spread), size._asdict())
    return name


def build_shard(
    target: Target, vocabulary: str, jobs: Sequence[BookJob | StoredBook], erased: Container[tuple[str, str]] = ()
) -> str:
    """An `erased` book keeps its row, so that the others' rows stay as they were, and nothing else."""
    stored, books, records, contents = _Stored(target), list[BookRecord](), list[PageRecord](), []
    for row, job in enumerate(jobs):
        book, pages, arrays = _fresh(target, job) if isinstance(job, BookJob) else stored.book(job)
        if book.key in erased:
            book = BookRecord(*book.key, PURGED, "{}", 0, 1, 1, 0)
            pages, arrays = [PageRecord("", error="purged")], [failed_page(target, UnreadableError()).arrays]
        books.append(replace(book, first_page=len(records)))
        records += [replace(page, book=row) for page in pages]
        contents.append(arrays)
    built = method_of(target).build(contents, Bundle(target.store, f"vocabularies/{vocabulary}").arrays(cached=False))
    facts = {"method": target.method, "encoder": target.encoder, "vocabulary": vocabulary}
    name = uuid.uuid4().hex
    write_shard(target.store, name, built, books, records, facts)
    return name


def _each(function: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
    return [function(job) for job in jobs]


def _read(target: Target, job: PageJob) -> ReadPage:
    """Another run of the same books may have cleared the page away."""
    return load_page(target.store, job.key) or extract(target, job)


def _fresh(target: Target, job: BookJob) -> _Content:
    pages, book = [_read(target, page) for page in job.pages], job.book
    records = [
        PageRecord(
            **asdict(replace(source.page, error=page.error)),
            width=page.width,
            height=page.height,
            words=page.words,
            legibility=float(page.arrays["legibility"][0]),
        )
        for source, page in zip(job.pages, pages, strict=True)
    ]
    version = "" if any(page.passing for page in pages) else book.version
    counts = len(pages), sum(bool(page.error) for page in pages), sum(page.words for page in pages)
    record = BookRecord(book.source, book.path, version, json.dumps(book.metadata), 0, *counts)
    return record, records, [page.arrays for page in pages]


class _Stored:
    def __init__(self, target: Target) -> None:
        self._target, self._open = target, cache(self._open_shard)

    def page(self, page: StoredPage) -> Arrays:
        return method_of(self._target).page_of(self._open(page.shard)[1], page.row)

    def book(self, book: StoredBook) -> _Content:
        shard = self._open(book.shard)[0]
        pages = dict(shard.pages_of(book.row))
        return shard.books[book.row], list(pages.values()), [self.page(StoredPage(book.shard, row)) for row in pages]

    def _open_shard(self, name: str) -> tuple[StoredShard, Arrays]:
        shard = StoredShard(self._target.store, name)
        shard.bundle.require_whole()
        return shard, shard.bundle.arrays(cached=False)
