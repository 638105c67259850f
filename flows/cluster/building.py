"""Train vocabularies and build shards on the workers, from pages just read or from those of earlier shards."""

import json
import uuid
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import asdict, astuple, replace
from itertools import groupby, islice
from typing import Any

from distributed import Client, worker_client

from bovw.arrays import Named
from bovw.errors import UnreadableError
from bovw.index import schema
from bovw.method import Size
from flows.cluster.guard import Task
from flows.cluster.jobs import BookJob, PageJob, StoredBook, StoredPage, Target
from flows.cluster.pages import extract, failed_page, method_of
from storage.index.bundle_writer import write_bundle
from storage.index.bundles import Bundle
from storage.index.fingerprints import content_of
from storage.index.shards import PURGED, BookRecord, PageRecord, StoredShard, write_shard
from storage.index.spill import SpillFile, open_spill_file
from storage.index.work import ReadPage, load_page

_BRANCHES_A_TASK = 16
_PAGES_A_MAPPING = 50
"""What was read through a mapping counts as the process's memory until it is dropped."""
_Content = tuple[BookRecord, list[PageRecord], list[Named]]


def train_vocabulary(target: Target, sample: Sequence[PageJob | StoredPage], size: Size) -> str:
    def spread(function: Callable[[Any], Any], jobs: Iterable[Any]) -> list[Any]:
        client: Client
        waiting = iter(jobs)
        with worker_client() as client:
            batches = iter(lambda: list(islice(waiting, _BRANCHES_A_TASK)), [])
            tasks = [Task(client, _each, function, batch) for batch in batches]
            return [result for task in tasks for result in task.result()]

    with open_spill_file() as spill:
        stored = _copy_pages(target, [page for page in sample if isinstance(page, StoredPage)], spill)
        pages = [spill.keep(_read(target, job).arrays) if isinstance(job, PageJob) else stored[job] for job in sample]
        vocabulary, name = method_of(target).fit(pages, size, spread), uuid.uuid4().hex
    write_bundle(target.store, f"vocabularies/{name}", vocabulary, size._asdict())
    return name


def build_shard(
    target: Target, vocabulary: str, jobs: Sequence[BookJob | StoredBook], erased: Container[str] = ()
) -> str:
    """An `erased` book keeps its row, so that the others' rows stay as they were, and nothing else."""
    books, records, contents, name = list[BookRecord](), list[PageRecord](), [], uuid.uuid4().hex
    with open_spill_file() as spill, Bundle(target.store, f"vocabularies/{vocabulary}").checked() as trained:
        stored = _copy_books(target, [job for job in jobs if isinstance(job, StoredBook)], spill)
        for row, job in enumerate(jobs):
            book, pages, arrays = _fresh(target, job, spill) if isinstance(job, BookJob) else stored[job]
            if book.id in erased:
                book = BookRecord(*book.key, PURGED, "{}", 0, 1, 1, 0, book.id)
                pages, arrays = [PageRecord("", error="purged")], [failed_page(target, UnreadableError()).arrays]
            books.append(replace(book, first_page=len(records)))
            records += [replace(page, book=row) for page in pages]
            contents.append(arrays)
        facts = {"method": target.method, "encoder": target.encoder, "vocabulary": vocabulary}
        write_shard(target.store, name, method_of(target).build(contents, trained.arrays()), books, records, facts)
    return name


def _each(function: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
    return [function(job) for job in jobs]


def _read(target: Target, job: PageJob) -> ReadPage:
    """Another run of the same books may have cleared the page away."""
    return load_page(target.store, job.key) or extract(target, job)


def _fresh(target: Target, job: BookJob, spill: SpillFile) -> _Content:
    read = (_read(target, page) for page in job.pages)
    pages, book = [replace(page, arrays=spill.keep(page.arrays)) for page in read], job.book
    records = [
        PageRecord(
            **asdict(replace(source.page, error=page.error, checksum=source.page.checksum or page.checksum)),
            pixel_checksum=page.pixel_checksum,
            width=page.width,
            height=page.height,
            words=page.words,
            legibility=float(schema.LEGIBILITY.of(page.arrays)[0]),
        )
        for source, page in zip(job.pages, pages, strict=True)
    ]
    counts = len(pages), sum(bool(page.error) for page in pages), sum(page.words for page in pages)
    # A book from format 1 is left for the migration, which also takes its fingerprints.
    is_format_1 = job.pages[0].indexed_as and not any(source.page.checksum for source in job.pages)
    content, retry = "" if is_format_1 else content_of(records), book.retry or any(page.passing for page in pages)
    record = BookRecord(*book.key, book.version, json.dumps(book.metadata), 0, *counts, book.id, content, retry)
    return replace(record, encoder=target.encoder), records, [page.arrays for page in pages]


def _copy_books(target: Target, jobs: Sequence[StoredBook], spill: SpillFile) -> dict[StoredBook, _Content]:
    shards = {job.shard: job.records for job in jobs}
    opened = {name: StoredShard(target.store, name, records) for name, records in shards.items()}
    pages = {
        job: {StoredPage(job.shard, row): page for row, page in opened[job.shard].pages_of(job.row)} for job in jobs
    }
    copies = _copy_pages(target, [page for job in jobs for page in pages[job]], spill)
    return {
        job: (opened[job.shard].books[job.row], list(pages[job].values()), [copies[page] for page in pages[job]])
        for job in jobs
    }


def _copy_pages(target: Target, pages: Sequence[StoredPage], spill: SpillFile) -> dict[StoredPage, Named]:
    """One shard is open at a time, as a sample may come from hundreds."""
    copies, page_of = dict[StoredPage, Named](), method_of(target).page_of
    for shard, group in groupby(sorted(pages, key=astuple), lambda page: page.shard):
        with Bundle(target.store, f"shards/{shard}").checked() as bundle:
            while some := list(islice(group, _PAGES_A_MAPPING)):
                arrays = bundle.arrays()
                copies |= {page: spill.keep(page_of(arrays, page.row)) for page in some}
    return copies
