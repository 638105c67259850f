"""Read pages on the workers. They write what they find themselves, and send back only counts."""

from collections.abc import Sequence
from functools import lru_cache, partial

import cv2
import numpy as np
from distributed import Client

from bovw.arrays import Box
from bovw.errors import PassingError, UnreadableError
from bovw.layout.views import BLANK_SHEET, Sheet, View
from bovw.method import Method, load_method
from flows.cluster import Workers
from flows.guard import Task, guarded_map
from flows.jobs import PageJob, Target
from flows.settings import Progress
from storage.encoders import encoder_hash, read_encoder, shipped_encoder
from storage.layouts import Layout
from storage.sources.files import decoding
from storage.sources.images import Wish
from storage.sources.reading import read_page
from storage.work import ReadPage, load_page, save_page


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
    method = method_of(target)
    try:
        scan = read_page(job.location, job.page, Wish(), readers)
        view, size, aspect = View.of(scan.grey, scan.size), scan.size, scan.pixel_aspect
        del scan  # a large page's decoded copy is worth freeing
        with decoding():
            regions = _text_in(view) if job.page.photograph else None
            return ReadPage(method.extract(Sheet(view, _in_pixels(job.boxes, size), aspect, regions)), *size)
    except UnreadableError as error:
        return failed_page(target, error)


def failed_page(target: Target, error: UnreadableError) -> ReadPage:
    nothing = method_of(target).extract(BLANK_SHEET)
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
