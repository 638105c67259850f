"""What workers do. They read scans and write the index themselves, and send back only counts and names."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from distributed import worker_client

from bovw.arrays import Box
from bovw.errors import UnreadableImageError
from bovw.method import Method, load_method
from storage.books import Book, Page
from storage.bundles import Bundle, write_bundle
from storage.catalogue import BookRecord, PageRecord, write_shard
from storage.encoders import read_encoder
from storage.scans import read_image
from storage.store import Store
from storage.work import ReadPage, load_page, save_page


@dataclass(frozen=True)
class Target:
    """The index that is being written, and how."""

    index: Path
    method: str
    encoder: str

    @property
    def store(self) -> Store:
        return Store(self.index)


@dataclass(frozen=True)
class PageJob:
    key: str
    location: str
    page: Page
    boxes: tuple[Box, ...]


@dataclass(frozen=True)
class BookJob:
    book: Book
    pages: tuple[PageJob, ...]


def read_pages(target: Target, jobs: Sequence[PageJob]) -> list[int]:
    """Return the number of words on each page."""
    return [_read_once(target, job).words for job in jobs]


def train_vocabulary(target: Target, sample: Sequence[PageJob], words: int) -> str:
    pages = [_read_once(target, job).arrays for job in sample]

    def spread(function: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
        batches = [jobs[first : first + 16] for first in range(0, len(jobs), 16)]
        with worker_client() as client:
            done = client.gather([client.submit(_each, function, batch, pure=False) for batch in batches])
        return [result for batch in done for result in batch]

    name = uuid.uuid4().hex
    write_bundle(target.store, f"vocabularies/{name}", _method(target).fit(pages, words, spread))
    return name


def build_shard(target: Target, vocabulary: str, jobs: Sequence[BookJob]) -> str:
    contents, books, records = [], [], list[PageRecord]()
    for row, job in enumerate(jobs):
        pages = [_read_once(target, page) for page in job.pages]
        failed, words = sum(bool(page.error) for page in pages), sum(page.words for page in pages)
        books.append(
            BookRecord(job.book.source, job.book.path, job.book.version, len(records), len(pages), failed, words)
        )
        records += [
            PageRecord(row, source.page.file, source.page.part, page.width, page.height, page.words, page.error)
            for source, page in zip(job.pages, pages, strict=True)
        ]
        contents.append([page.arrays for page in pages])
    arrays = _method(target).build(contents, Bundle(target.store, f"vocabularies/{vocabulary}").arrays())
    name = uuid.uuid4().hex
    write_shard(target.store, name, arrays, books, records)
    return name


def _each(function: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
    return [function(job) for job in jobs]


def _read_once(target: Target, job: PageJob) -> ReadPage:
    if page := load_page(target.store, job.key):
        return page
    try:
        pixels = read_image(Path(job.location) / job.page.file, job.page.part)
        page = ReadPage(_method(target).extract(pixels, job.boxes), pixels.shape[1], pixels.shape[0])
    except UnreadableImageError as error:
        page = ReadPage(_method(target).extract(np.zeros((1, 1), np.uint8), ()), error=str(error))
    save_page(target.store, job.key, page)
    return page


@lru_cache(maxsize=2)
def _method(target: Target) -> Method:
    cv2.setNumThreads(0)  # Dask runs one page on each core
    return load_method(target.method, read_encoder(target.store, target.encoder))
