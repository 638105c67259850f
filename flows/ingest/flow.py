"""The ingest flow: find books, read pages, train a vocabulary if there is none, write shards, commit."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from distributed import Client

from bovw.errors import BadCallError, SourceError, WordspotError
from bovw.method import DEFAULT_METHOD, METHODS, Size, require_method
from flows.cluster.building import build_shard, train_vocabulary
from flows.cluster.connection import connect, require_index
from flows.cluster.guard import Task
from flows.cluster.jobs import BookJob, PageJob, Target, in_shards, sample_of
from flows.cluster.pages import Reader
from flows.ingest.arranging import arrange
from flows.ingest.checksums import LARGE_FILE_BYTES, checksums_of
from flows.ingest.listing import Lister
from flows.ingest.migration import migrate
from flows.ingest.plan import Plan, Planner
from flows.ingest.writer import Writer
from flows.purge import purge
from flows.reindex import reindex_on
from flows.runs.recording import Recorder, recording
from flows.runs.reports import Failure, Report
from flows.runs.tracking import run_flow, stage
from flows.serving.probe import measure_latency
from flows.settings import Progress, Settings, no_progress
from storage.annotations.boxes import GivenBoxes
from storage.annotations.metadata import BookRow, read_metadata_table, require_access
from storage.books import bulk, name_of
from storage.encoders import encoder_hash, keep_encoder, shipped_encoder
from storage.index import snapshots
from storage.index.catalogue import Catalogue
from storage.index.health import inheritances, is_outgrown
from storage.index.register import OPEN
from storage.index.shards import StoredShard
from storage.index.snapshots import Snapshot
from storage.index.store import Store
from storage.index.work import forget_pages


def ingest(settings: Settings, progress: Progress = no_progress) -> Report:
    def run() -> Report:
        with recording(Store(settings.index), "ingest") as recorder:
            return recorder.finish(_ingest(settings, progress, recorder))

    return run_flow("wordspot-ingest", run)


def _ingest(settings: Settings, progress: Progress, recorder: Recorder) -> Report:
    started = time.monotonic()
    with planned(settings, writing=True) as (lister, writer, table, plan):
        before = writer.catalogue
        reader = Reader(lister.workers, lister.target, len(plan.pages), settings.page_seconds, progress)
        report = Report(unchanged=plan.unchanged, failed_sources=plan.failed_sources, notes=plan.notes)
        report.waiting, report.held_back = ([name_of(*key) for key in keys] for keys in (plan.waiting, plan.held_back))
        recorder.begin()
        if settings.strict:
            _require_no_failure(plan, reader)
        if plan.jobs and not before.snapshot.vocabulary:
            writer.begin(_train_vocabulary(reader, plan))
        if writer.start.vocabulary:
            _write(writer, reader, plan, table, settings, report)
            if plan.jobs and is_outgrown(writer.catalogue):
                report.notes.append("the library had outgrown its vocabulary, so it was reindexed")
                snapshot = _outgrow(reader.client, settings, lister.target.method, progress)
                writer.catalogue = Catalogue(before.store, snapshot)
    after, seconds = writer.catalogue, time.monotonic() - started
    report.held = [after.name_of(entry.id) for entry in after.snapshot.held]
    report.notes += _news(before, after)
    return replace(
        report, snapshot=after.snapshot.number, seconds=seconds, latency=measure_latency(before, after, "ingest")
    )


def _write(
    writer: Writer, reader: Reader, plan: Plan, table: list[BookRow], settings: Settings, report: Report
) -> None:
    described = arrange(writer, plan, table, settings.default_access)
    report.notes += [row.complaint for row in described.strays]
    # Restricted books go first, so that those which share their pages are never open for a moment.
    jobs = sorted(plan.jobs, key=lambda job: writer.catalogue.register.access_of(job.book.id) == OPEN)
    for shard, group in _build_shards(reader, writer.start.vocabulary, jobs, settings):
        _commit_shard(writer, shard, group, described.opened, report)
    _erase_purged_pages(writer, {job.book.id for job in jobs})


def _erase_purged_pages(writer: Writer, books: set[str]) -> None:
    """That a new book has pages of a purged one shows only once it has been read."""
    catalogue = writer.catalogue
    for book in books & catalogue.withdrawn.keys():
        if catalogue.register.inherited.get(book) in catalogue.snapshot.purged:
            writer.catalogue = Catalogue(catalogue.store, purge(catalogue.store, book, None))


def _news(before: Catalogue, after: Catalogue) -> list[str]:
    moved = (book for book in after.register.names if before.key_of(book) not in (after.key_of(book), ("", "")))
    known = {(copy.key, copy.book) for copy in before.register.copies}
    copies = (copy for copy in after.live_copies() if (copy.key, copy.book) not in known)
    return [
        *(f"{before.name_of(book)} has moved to {after.name_of(book)}" for book in moved if any(after.key_of(book))),
        *(f"{name_of(*copy.key)} is a copy of {after.name_of(copy.book)}, and counts as that book" for copy in copies),
        *(entry["message"] for entry in inheritances(after) if entry["id"] not in before.register.inherited),
    ]


def _outgrow(client: Client, settings: Settings, method: str, progress: Progress) -> Snapshot:
    """Codes that were fitted to a few pages are made again from the scans, if these are all still there."""
    if METHODS[method].fits_codes:
        with suppress(WordspotError):
            return reindex_on(client, settings, True, progress)
    return reindex_on(client, settings, False, progress)


@contextmanager
def planned(settings: Settings, writing: bool) -> Iterator[tuple[Lister, Writer, list[BookRow], Plan]]:
    """Check the call, reach the cluster, and find the books."""
    store, table = Store(settings.index), read_metadata_table(Path(settings.metadata)) if settings.metadata else []
    if not settings.sources:
        raise BadCallError("name at least one source")
    require_access(settings.default_access)
    snapshots.require_room(store)
    method = require_method(settings.method or DEFAULT_METHOD)
    base = snapshots.latest(store) or Snapshot(method, encoder_hash(shipped_encoder(method)), "")
    if settings.method not in (None, base.method):
        raise BadCallError(f"the index has the method {base.method}; `wordspot reindex --method` changes it")
    boxes = GivenBoxes(Path(settings.boxes)) if settings.boxes else None
    with connect(settings) as workers:
        if settings.cluster and (writing or base.number):
            require_index(
                workers(), store, base.encoder if base.number else keep_encoder(store, shipped_encoder(method))
            )
        lister, writer = (
            Lister(workers, Target(store, base.method, base.encoder), settings),
            Writer(Catalogue(store, base), {}),
        )
        yield lister, writer, table, _find_books(lister, writer, boxes, table, writing)


@stage
def _find_books(lister: Lister, writer: Writer, boxes: GivenBoxes | None, table: list[BookRow], writing: bool) -> Plan:
    listed = lister.list_sources(writer.catalogue)
    if writing:
        writer.sources = {source.name: source.location for source in listed.sources}
        migrate(lister, writer, listed.sources)
    plan = Planner(lister, writer.catalogue, boxes).plan(listed, table)
    known = writer.catalogue.snapshot.sources.values()
    if not plan.sources and not any(failure.location in known for failure in plan.failed_sources):
        raise SourceError(plan.failed_sources[0].cause)
    writer.sources = plan.sources
    return plan


@stage
def _read_pages(reader: Reader, pages: Sequence[PageJob]) -> None:
    reader.read(pages)


@stage
def _train_vocabulary(reader: Reader, plan: Plan) -> str:
    sample = sample_of(plan.pages, lambda job: job.page)
    reader.read(sample)
    words = sum(reader.words[job.key] for job in sample) * reader.total // len(sample)
    reader.progress("Training the vocabulary", 0, 1)
    name = Task(reader.client, train_vocabulary, reader.target, sample, Size(words, reader.total)).result()
    reader.progress("Training the vocabulary", 1, 1)
    return name


def _build_shards(
    reader: Reader, vocabulary: str, jobs: list[BookJob], settings: Settings
) -> Iterator[tuple[Task[str], list[BookJob]]]:
    """Each shard is built while the next one's pages are read."""
    building = None
    for group in _read_in_shards(reader, jobs, settings):
        if building:
            yield building
        building = Task(reader.client, build_shard, reader.target, vocabulary, group), group
    if building:
        yield building


def _read_in_shards(reader: Reader, jobs: list[BookJob], settings: Settings) -> Iterator[list[BookJob]]:
    """Pages may turn out too dense for one shard. The books left over then start the next."""

    def bulk_of(job: BookJob) -> float:
        return bulk(len(job.pages), sum(reader.words[page.key] for page in job.pages))

    left_over: list[BookJob] = []
    for group in in_shards(jobs, lambda job: len(job.pages), settings.pages_a_shard):
        group = _with_checksums(reader, group, settings.page_seconds)
        _read_pages(reader, [page for job in group for page in job.pages])
        shards = list(in_shards(left_over + group, bulk_of, settings.pages_a_shard))
        left_over = shards.pop() if len(shards) > 1 else []
        yield from shards
    if left_over:
        yield left_over


def _with_checksums(reader: Reader, jobs: list[BookJob], seconds: float) -> list[BookJob]:
    """A file of many pages has its checksum taken once. A single page's is taken as it is read."""
    pages = [(job.location, job.page) for book in jobs for job in book.pages]
    shared = [(location, page) for location, page in pages if page.frame > 1 or page.size > LARGE_FILE_BYTES]
    summed = checksums_of(lambda: reader.client, reader.target.run, shared, seconds)
    return [
        replace(book, pages=tuple(replace(job, page=summed(job.location, job.page)) for job in book.pages))
        for book in jobs
    ]


@stage
def _commit_shard(writer: Writer, building: Task[str], group: list[BookJob], opened: set[str], report: Report) -> None:
    before, shard = writer.catalogue, StoredShard(writer.catalogue.store, building.result())
    writer.add(shard, opened)
    # A book that is to be tried again keeps its work, so that only its failed pages are read.
    done = (job for job, book in zip(group, shard.books, strict=True) if not book.retry)
    forget_pages(before.store, [page.key for job in done for page in job.pages])
    for row, book in enumerate(shard.books):
        report.failed += [Failure(**failure) for failure in shard.failures(row)]
        if row not in writer.catalogue.snapshot.removed.get(shard.name, ()):
            report.books += bool(book.readable)
            report.pages, report.words = report.pages + book.readable, report.words + book.words
            if group[row].pages[0].earlier and (old := before.by_id.get(book.id)):
                lost = before.shards[old.shard].pages_with_boxes(old.row) - shard.pages_with_boxes(row)
                report.notes += [f"{lost} changed pages of {book.name} need their boxes given again"] * (lost > 0)


def _require_no_failure(plan: Plan, reader: Reader) -> None:
    if plan.failed_sources:
        raise WordspotError(f"a source failed, so --strict committed nothing: {plan.failed_sources[0].cause}")
    _read_pages(reader, plan.pages)
    if failed := [job for job in plan.pages if job.key in reader.errors]:
        first = f"{failed[0].page.file}: {reader.errors[failed[0].key]}"
        raise WordspotError(
            f"{len(failed)} of {reader.total} pages failed, so --strict committed nothing; the first is {first}"
        )
