"""The reindex flow: a new vocabulary and new shards for the library as it now is, live in one commit."""

import json
import time
from dataclasses import fields, replace

from distributed import Client

from bovw.errors import WordspotError
from bovw.method import require_method
from flows.cluster.building import build_shard, train_vocabulary
from flows.cluster.connection import connect, require_index, require_source
from flows.cluster.guard import Task
from flows.cluster.jobs import (
    BookJob,
    PageJob,
    StoredBook,
    StoredPage,
    Target,
    in_shards,
    page_job,
    sample_of,
    stored_book,
)
from flows.cluster.pages import Reader
from flows.runs.recording import recording
from flows.runs.reports import Report
from flows.runs.tracking import run_flow, stage
from flows.serving.probe import measure_latency
from flows.settings import Progress, Settings, no_progress
from storage.annotations.layouts import Layout
from storage.books import Book, Page, bulk, order_of
from storage.encoders import keep_encoder, shipped_encoder
from storage.index import snapshots
from storage.index.catalogue import BookEntry, Catalogue
from storage.index.fingerprints import keep_fingerprints
from storage.index.snapshots import Snapshot
from storage.index.store import Store
from storage.index.work import forget_pages


def reindex(settings: Settings, reread: bool = False, progress: Progress = no_progress) -> Report:
    """With `reread`, or a method, read the scans again with this release's encoder. Else use the stored frames."""

    def run() -> Report:
        with recording(Store(settings.index), "reindex") as recorder:
            return recorder.finish(reindex_unrecorded(settings, reread, progress))

    return run_flow("wordspot-reindex", run)


def reindex_unrecorded(settings: Settings, reread: bool = False, progress: Progress = no_progress) -> Report:
    started, store = time.monotonic(), Store(settings.index)
    before = Catalogue(store, snapshots.require_latest(store))
    method = require_method(settings.method or before.snapshot.method)
    with connect(settings) as workers:
        snapshot = reindex_on(workers(), settings, reread or method != before.snapshot.method, progress)
    catalogue = Catalogue(store, snapshot)
    books = [entry.book for entry in catalogue.books if entry.book.readable]
    counts = len(books), sum(book.readable for book in books), sum(book.words for book in books)
    seconds = time.monotonic() - started
    return Report(snapshot.number, *counts, seconds, latency=measure_latency(before, catalogue, "reindex"))


def reindex_on(client: Client, settings: Settings, reread: bool, progress: Progress) -> Snapshot:
    store = Store(settings.index)
    first = catalogue = Catalogue(store, snapshots.require_latest(store))
    target = Target(store, first.snapshot.method, first.snapshot.encoder)
    if reread:
        method = settings.method or target.method
        target = Target(store, method, keep_encoder(store, shipped_encoder(method)))
    if settings.cluster:
        require_index(client, store, target.encoder)
        for source in {entry.book.source for entry in first.books} if reread else ():
            require_source(client, first.snapshot.sources[source])
    copier = _Copier(client, target, settings, reread, progress)
    vocabulary = _train_vocabulary(copier, catalogue)
    # Books that arrive meanwhile are copied in turn, until no other writer has moved.
    while True:
        _build_shards(copier, catalogue, vocabulary)
        rebuilt = copier.snapshot_like(catalogue, vocabulary)
        if snapshot := snapshots.try_commit(store, "reindex", rebuilt, catalogue.snapshot.number + 1):
            forget_pages(store, list(copier.reader.words))
            return snapshot
        catalogue = Catalogue(store, snapshots.require_latest(store), catalogue)
        if any(getattr(catalogue.snapshot, name) != getattr(first.snapshot, name) for name in ("vocabulary", "purged")):
            raise WordspotError(
                "another run reindexed or purged the index meanwhile; run this reindex again if it is still due"
            )


class _Copier:
    def __init__(self, client: Client, target: Target, settings: Settings, reread: bool, progress: Progress) -> None:
        self.client, self.target, self.settings, self.reread = client, target, settings, reread
        self.reader = Reader(lambda: client, target, 0, settings.page_seconds, progress)
        self.moved: dict[StoredBook, StoredBook] = {}

    def reread_job(self, catalogue: Catalogue, entry: BookEntry) -> BookJob:
        """The index carries the pages' places and the user's boxes, so no source has to be listed."""
        shard, record = catalogue.shards[entry.shard], entry.book
        book = Book(
            record.path, record.version, (), json.loads(record.metadata), record.source, record.id, record.retry
        )
        boxes, pages = shard.given_boxes, []
        for row, stored in shard.pages_of(entry.row):
            page = Page(**{field.name: getattr(stored, field.name) for field in fields(Page)})
            layout = Layout(boxes[row]) if row in boxes else None
            job = page_job(self.target, book, catalogue.snapshot.sources[book.source], page, layout)
            pages.append(replace(job, indexed_as=(book.path, book.version)))
        return BookJob(book, tuple(pages))

    def read(self, pages: list[PageJob]) -> None:
        self.reader.read(pages)
        for job in pages:
            if job.key in self.reader.errors and not job.page.error:
                raise WordspotError(
                    f"can't reread {job.page.file}: {self.reader.errors[job.key]}; the index is unchanged"
                )

    def snapshot_like(self, catalogue: Catalogue, vocabulary: str) -> Snapshot:
        base = catalogue.snapshot
        live = {self.moved[stored_book(catalogue, entry)] for entry in catalogue.books}
        held = [self.moved[stored_book(catalogue, catalogue.aside(entry))] for entry in base.held]
        wanted = {place.shard for place in (*live, *held)}
        removed: dict[str, list[int]] = {}
        for place in self.moved.values():
            if place.shard in wanted and place not in live:
                removed.setdefault(place.shard, []).append(place.row)
        return replace(
            base,
            method=self.target.method,
            encoder=self.target.encoder,
            vocabulary=vocabulary,
            shards=list(dict.fromkeys(place.shard for place in self.moved.values() if place.shard in wanted)),
            removed=removed,
            records={},
            fingerprints=[keep_fingerprints(catalogue.store, catalogue.fingerprints.table)],
            held=[
                entry._replace(shard=place.shard, row=place.row) for entry, place in zip(base.held, held, strict=True)
            ],
            withdrawn=[entry._replace(shard="", row=0) for entry in base.withdrawn],
        )


@stage
def _train_vocabulary(copier: _Copier, catalogue: Catalogue) -> str:
    pages = [
        (entry, row, page)
        for entry in catalogue.books
        for row, page in catalogue.shards[entry.shard].pages_of(entry.row)
    ]
    copier.reader.total, chosen = len(pages), sample_of(pages, lambda found: found[2])
    sample: list[StoredPage] | list[PageJob] = [
        StoredPage(catalogue.snapshot.shards[entry.shard], row) for entry, row, _ in chosen
    ]
    if copier.reread:
        jobs = {entry: copier.reread_job(catalogue, entry) for entry in {entry for entry, _, _ in chosen}}
        copier.read(sample := [jobs[entry].pages[row - entry.book.first_page] for entry, row, _ in chosen])
    copier.reader.progress("Training the vocabulary", 0, 1)
    name = Task(copier.client, train_vocabulary, copier.target, sample, catalogue.size).result()
    copier.reader.progress("Training the vocabulary", 1, 1)
    return name


@stage
def _build_shards(copier: _Copier, catalogue: Catalogue, vocabulary: str) -> None:
    entries = sorted(
        [*catalogue.books, *map(catalogue.aside, catalogue.snapshot.held)], key=lambda e: order_of(*e.book.key)
    )
    entries = [entry for entry in entries if stored_book(catalogue, entry) not in copier.moved]
    tasks, done = [], 0
    for group in in_shards(entries, lambda e: bulk(e.book.pages, e.book.words), copier.settings.pages_a_shard):
        jobs: list[StoredBook] | list[BookJob] = [stored_book(catalogue, entry) for entry in group]
        if copier.reread:
            jobs = [copier.reread_job(catalogue, entry) for entry in group]
            copier.read([page for job in jobs for page in job.pages])
        tasks.append((Task(copier.client, build_shard, copier.target, vocabulary, jobs), group))
    for task, group in tasks:
        name = task.result()
        copier.moved |= {stored_book(catalogue, entry): StoredBook(name, row) for row, entry in enumerate(group)}
        done += sum(entry.book.pages for entry in group)
        copier.reader.progress("Building shards", done, sum(entry.book.pages for entry in entries))
