"""The ingest flow: find books, read pages, train a vocabulary if there is none, write shards, commit."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from distributed import Client

from bovw.errors import BadCallError, WordspotError
from bovw.method import DEFAULT_METHOD, METHODS, Size, require_method
from flows.building import build_shard, train_vocabulary
from flows.cluster import Workers, check_reach, connect
from flows.guard import Task
from flows.jobs import BookJob, PageJob, Target, in_shards, sample_of
from flows.pages import Reader
from flows.plan import Plan, make_plan
from flows.probe import measure_latency
from flows.reindex import reindex_on
from flows.reports import Failure, Report
from flows.settings import Progress, Settings, no_progress
from flows.tracking import run_flow, stage
from flows.writer import Writer
from storage import snapshots
from storage.books import bulk
from storage.boxes import GivenBoxes
from storage.catalogue import Catalogue, StoredShard
from storage.encoders import encoder_hash, keep_encoder, shipped_encoder
from storage.health import is_outgrown
from storage.locations import is_bucket, is_web, split_source
from storage.metadata import read_metadata_table
from storage.snapshots import Snapshot
from storage.store import Store
from storage.work import forget_pages


def ingest(settings: Settings, progress: Progress = no_progress) -> Report:
    return run_flow("wordspot-ingest", lambda: _ingest(settings, progress))


def _ingest(settings: Settings, progress: Progress) -> Report:
    started, table = time.monotonic(), read_metadata_table(Path(settings.metadata)) if settings.metadata else []
    with planned(settings, writing=True) as (workers, target, catalogue, plan):
        report = Report(unchanged=plan.unchanged, waiting=plan.waiting, notes=plan.notes)
        reader = Reader(workers, target, len(plan.pages), settings.page_seconds, progress)
        if settings.strict:
            _read_pages(reader, plan.pages)
            _require_no_failure(plan, reader)
        writer = Writer(catalogue, plan.sources)
        if plan.jobs and not catalogue.snapshot.vocabulary:
            writer.begin(_train_vocabulary(reader, plan))
        if writer.start.vocabulary:
            report.notes += writer.describe(table, plan.jobs)
            for shard, group in _build_shards(reader, writer.start.vocabulary, plan, settings.pages_a_shard):
                _commit_shard(writer, shard, group, report)
            writer.note_sources()
            if plan.jobs and is_outgrown(writer.catalogue):
                report.notes.append("the library had outgrown its vocabulary, so it was reindexed")
                writer.catalogue = Catalogue(target.store, _outgrow(workers(), settings, target.method, progress))
    snapshot, seconds = writer.catalogue.snapshot, time.monotonic() - started
    report.held = [writer.catalogue.aside(entry).book.name for entry in snapshot.held]
    return replace(
        report, snapshot=snapshot.number, seconds=seconds, latency=measure_latency(settings, writer.catalogue, "ingest")
    )


def _outgrow(client: Client, settings: Settings, method: str, progress: Progress) -> Snapshot:
    """Codes that were fitted to a few pages are made again from the scans, if these are all still there."""
    if METHODS[method].fits_codes:
        with suppress(WordspotError):
            return reindex_on(client, settings, True, progress)
    return reindex_on(client, settings, False, progress)


@contextmanager
def planned(settings: Settings, writing: bool) -> Iterator[tuple[Workers, Target, Catalogue, Plan]]:
    """Check the call, reach the cluster, and find the books."""
    store, locations = Store(settings.index), [split_source(source)[1] for source in settings.sources]
    if not locations:
        raise BadCallError("name at least one source")
    for location in locations:
        if not (settings.cluster or is_web(location) or is_bucket(location) or Path(location).exists()):
            raise BadCallError(f"there is no folder or file {location}")
    snapshots.require_room(store)
    method = require_method(settings.method or DEFAULT_METHOD)
    base = snapshots.latest(store) or Snapshot(method, encoder_hash(shipped_encoder(method)), "")
    if settings.method not in (None, base.method):
        raise BadCallError(f"the index has the method {base.method}; `wordspot reindex --method` changes it")
    target, catalogue = Target(store, base.method, base.encoder), Catalogue(store, base)
    boxes = GivenBoxes(Path(settings.boxes)) if settings.boxes else None
    with connect(settings) as workers:
        if settings.cluster:
            if writing and not base.number:
                keep_encoder(store, shipped_encoder(method))
            check_reach(workers(), store, base.encoder if writing or base.number else None, locations)
        yield workers, target, catalogue, _find_books(workers, target, settings, boxes, catalogue)


@stage
def _find_books(
    workers: Workers, target: Target, settings: Settings, boxes: GivenBoxes | None, catalogue: Catalogue
) -> Plan:
    return make_plan(workers, target, settings, boxes, catalogue)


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
    reader: Reader, vocabulary: str, plan: Plan, pages_a_shard: int
) -> Iterator[tuple[Task[str], list[BookJob]]]:
    """Each shard is built while the next one's pages are read."""
    building = None
    for group in _read_in_shards(reader, plan.jobs, pages_a_shard):
        if building:
            yield building
        building = Task(reader.client, build_shard, reader.target, vocabulary, group), group
    if building:
        yield building


def _read_in_shards(reader: Reader, jobs: list[BookJob], pages_a_shard: int) -> Iterator[list[BookJob]]:
    """Pages may turn out too dense for one shard. The books left over then start the next."""

    def bulk_of(job: BookJob) -> float:
        return bulk(len(job.pages), sum(reader.words[page.key] for page in job.pages))

    left_over: list[BookJob] = []
    for group in in_shards(jobs, lambda job: len(job.pages), pages_a_shard):
        _read_pages(reader, [page for job in group for page in job.pages])
        shards = list(in_shards(left_over + group, bulk_of, pages_a_shard))
        left_over = shards.pop() if len(shards) > 1 else []
        yield from shards
    if left_over:
        yield left_over


@stage
def _commit_shard(writer: Writer, building: Task[str], group: list[BookJob], report: Report) -> None:
    shard = StoredShard(writer.catalogue.store, building.result())
    writer.add(shard)
    forget_pages(writer.catalogue.store, [page.key for job in group for page in job.pages])
    for row, book in enumerate(shard.books):
        report.failed += [Failure(**failure) for failure in shard.failures(row)]
        if row not in writer.catalogue.snapshot.removed.get(shard.name, ()):
            report.books += bool(book.readable)
            report.pages, report.words = report.pages + book.readable, report.words + book.words


def _require_no_failure(plan: Plan, reader: Reader) -> None:
    if failed := [job for job in plan.pages if job.key in reader.errors]:
        first = f"{failed[0].page.file}: {reader.errors[failed[0].key]}"
        raise WordspotError(
            f"{len(failed)} of {reader.total} pages failed, so --strict committed nothing; the first is {first}"
        )
