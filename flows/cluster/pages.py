"""Read pages on the workers. They write what they find themselves, and send back only counts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import cv2
import numpy as np
from distributed import Client

from bovw.arrays import Box
from bovw.errors import PassingError, ScanChangedError, UnreadableError, WordspotError
from bovw.layout.views import BLANK_PAGE, PageImage, View
from bovw.method import Method, load_method
from flows.cluster.connection import Workers
from flows.cluster.guard import Task, guarded_map
from flows.cluster.jobs import PageJob, StoredBook, Target
from flows.cluster.outages import reaching
from flows.ingest.checksums import LARGE_FILE_BYTES
from flows.settings import Progress
from storage.annotations.layouts import Layout
from storage.books import Page
from storage.encoders import encoder_hash, read_encoder, shipped_encoder
from storage.index.shards import StoredShard
from storage.index.store import Store
from storage.index.work import ReadPage, load_page, save_page
from storage.sources.checksums import checksum_of, pixel_checksum, require_as_indexed
from storage.sources.faults import passing
from storage.sources.images import DecodeOptions
from storage.sources.reading import open_page


class Reader:
    """Fans pages out over the workers, each page once."""

    def __init__(self, workers: Workers, target: Target, total: int, seconds: float, progress: Progress) -> None:
        self._workers, self.target, self.total, self.progress, self._seconds = workers, target, total, progress, seconds
        self.words: dict[str, int] = {}
        self.errors: dict[str, str] = {}

    @property
    def client(self) -> Client:
        return self._workers()

    def read(self, pages: Sequence[PageJob]) -> None:
        pages = [page for page in pages if page.key not in self.words]
        if not pages:
            return
        self.progress("Reading pages", len(self.words), self.total)
        read = partial(_read_and_keep, self.target, len(self.client.nthreads()))
        for job, result in guarded_map(self.client, read, pages, self._seconds):
            if isinstance(result, UnreadableError):
                Task(self.client, _keep_failure, self.target, job, result).result()
                result = 0, str(result)
            self.words[job.key] = result[0]
            if result[1]:
                self.errors[job.key] = result[1]
            self.progress("Reading pages", len(self.words), self.total)


@lru_cache(maxsize=2)
def method_of(target: Target) -> Method:
    cv2.setNumThreads(0)  # Dask runs one page on each core
    shipped = shipped_encoder(target.method)
    encoder = shipped if encoder_hash(shipped) == target.encoder else read_encoder(target.store, target.encoder)
    return load_method(target.method, encoder)


def extract(target: Target, job: PageJob, readers: int = 1) -> ReadPage:
    page, checksum, method = job.page, job.page.checksum, method_of(target)
    try:
        with reaching(target.run, job.location):
            if job.indexed_as:
                require_as_indexed(job.location, page, *job.indexed_as)
            with open_page(job.location, page, readers) as opened:
                if not checksum and page.size <= LARGE_FILE_BYTES:
                    checksum = checksum_of(page, opened.file)
                scan = opened.decode(DecodeOptions())
                view, size, aspect = View.of(scan.grey, scan.size), scan.size, scan.pixel_aspect
                del scan  # a large page's decoded copy is worth freeing
    except (UnreadableError, ScanChangedError) as error:
        return replace(failed_page(target, error), checksum=checksum)
    pixels = pixel_checksum(view.pixels)
    boxes = job.boxes or (_kept_boxes(target.store, job.earlier, page, pixels, size) if job.earlier else None)
    try:
        regions = _text_in(view) if page.photograph else None
        arrays = method.extract(PageImage(view, _in_pixels(boxes, size), aspect, regions))
    except Exception as error:  # the file has been decoded, so this is no fault of its own
        return replace(failed_page(target, passing(error)), checksum=checksum, pixel_checksum=pixels)
    return ReadPage(arrays, *size, checksum=checksum, pixel_checksum=pixels)


def _kept_boxes(store: Store, book: StoredBook, page: Page, pixels: str, size: tuple[int, int]) -> Layout | None:
    """A page from format 1 has no checksum, and is known by its name and size."""
    boxes = _boxes_of(store, book)
    return boxes.get(pixels) or boxes.get((page.file, page.part, size))


@lru_cache(maxsize=2)
def _boxes_of(store: Store, book: StoredBook) -> dict[object, Layout]:
    shard = StoredShard(store, book.shard, book.records)
    return {
        page.pixel_checksum or (page.file, page.part, (page.width, page.height)): Layout(shard.given_boxes[row])
        for row, page in shard.pages_of(book.row)
        if row in shard.given_boxes
    }


def failed_page(target: Target, error: WordspotError) -> ReadPage:
    nothing = method_of(target).extract(BLANK_PAGE)
    return ReadPage(nothing, error=str(error), passing=isinstance(error, PassingError))


def _read_and_keep(target: Target, readers: int, job: PageJob) -> tuple[int, str]:
    page = load_page(target.store, job.key)
    if page is None or page.error:
        save_page(target.store, job.key, page := extract(target, job, readers))
    return page.words, page.error


def _keep_failure(target: Target, job: PageJob, error: UnreadableError) -> None:
    save_page(target.store, job.key, failed_page(target, error))


def _text_in(photograph: View) -> list[Box]:
    from storage.detectors import shipped_detector  # few workers need it

    return shipped_detector().lines_in(photograph.pixels)


def _in_pixels(layout: Layout | None, size: tuple[int, int]) -> list[Box]:
    if layout is None:
        return []
    scale = np.divide(size, layout.size or size)
    return list(map(tuple, np.rint(layout.boxes * np.tile(scale, 2)).astype(int).tolist()))
