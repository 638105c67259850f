"""The Python interface. The command line and the server go through it too."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bovw.arrays import Array, Box
from bovw.errors import BadCallError, ForbiddenError, ShardLostError, UnknownLettersError, WordspotError
from bovw.search import coordinator
from bovw.search.collector import Collector
from bovw.search.query import Feedback, Picture, Query, Region, Typed
from storage.fonts import draw_query
from storage.index import snapshots
from storage.index.catalogue import Catalogue
from storage.index.searcher import Placement
from storage.sources.images import DecodeOptions, flatten
from storage.sources.reading import read_file, read_page
from wordspot.admin import Admin, PathLike
from wordspot.answers import Answer, Hit
from wordspot.cutouts import cut_outs
from wordspot.romanised import to_script
from wordspot.view import LibraryView, VisiblePage

__all__ = ["Answer", "Hit", "Library", "WordspotError"]

MOST_QUERY_LENGTH = 200
MOST_WORDS_ON_A_PAGE = 8
MOST_QUERY_PIXELS = 50_000_000
MOST_MARKS = 20
_TRIES = 4
ImageLike = PathLike | bytes | Array | Image.Image
Mark = Hit | tuple[str, int, Box]
"""A hit, or its book, page and box."""


class Library(Admin):
    """An index. It answers from the snapshot that was latest when it was first asked, until `refresh`."""

    def __init__(self, index: PathLike, restricted: bool = False, place: Placement | None = None) -> None:
        """With `restricted`, each book's `access` holds, as it does on the server. `place` puts shards on workers."""
        super().__init__(index)
        self._new_view = partial(LibraryView, restricted=restricted, place=place)
        self._view: LibraryView | None = None

    @property
    def view(self) -> LibraryView:
        view = self._view or self._new_view(Catalogue(self.store, snapshots.require_latest(self.store)))
        self._view = view
        return view

    def refresh(self) -> None:
        """Take up the latest snapshot. Searches that run meanwhile use the one before."""
        if self._view and (snapshot := snapshots.require_latest(self.store)).writer != self._view.snapshot.writer:
            self._view = self._new_view(Catalogue(self.store, snapshot, self._view.catalogue)).opened()
            self.store.trim_cache(snapshot.shards)

    def search(
        self,
        text: str | None = None,
        *,
        image: ImageLike | None = None,
        box: Sequence[float] | None = None,
        book: str | None = None,
        page: int | None = None,
        file: str | None = None,
        source: str | None = None,
        top: int | Collector | None = 20,
        books: Sequence[str] | None = None,
        where: Sequence[str] | None = None,
        right: Sequence[Mark] = (),
        wrong: Sequence[Mark] = (),
        script: str | None = None,
        scheme: str = "iast",
        font: PathLike | None = None,
        view: LibraryView | None = None,
    ) -> Answer:
        """Find typed `text`, or the word in an `image`, or the word in a `box` on a page of the library.

        The page is named by `file`, or by `book` and `page`. With `top=None`, return all confident hits.
        `books` and `where` narrow the search, and hits marked `right` or `wrong` steer it. `script` turns
        Latin letters, in `scheme`, into that Indic script. A `view` pins the search to its snapshot.
        """
        view, started = (view or self.view).opened(), time.perf_counter()
        if sum(given is not None for given in (text, image, box)) != 1:
            raise BadCallError("give one query: text, an image, or a box on a page")
        query: Query
        if text is not None:
            query = Typed(_checked(to_script(_checked(text), script, scheme) if script else text))
        elif box is not None:
            query = _example_page(view, book, page, file, source).region(_as_box(box))
        else:
            query = Picture(_as_pixels(image))
        collector, feedback = _collector(top), Feedback(_regions(view, right), _regions(view, wrong))
        tries = _TRIES
        while True:
            scope, missing = view.scope(_listed(books), _listed(where))
            try:
                results = coordinator.search(view.searcher.engine, query, scope, collector, feedback)
                break
            except UnknownLettersError as unknown:
                assert isinstance(query, Typed)
                query = Picture(draw_query(query.text.strip(" \t\"'“”‘’*"), str(unknown), Path(font) if font else None))
            except ShardLostError:
                if not (tries := tries - 1):
                    raise
        hits, ms = [view.hit(result) for result in results.found], 1000 * (time.perf_counter() - started)
        stages = {stage: 1000 * seconds for stage, seconds in scope.seconds.items()}
        stages["coordinate"] = ms - sum(stages.values())
        complete = results.complete and not missing
        return Answer(hits, complete, ms, view.snapshot.number, missing, stages, partial(cut_outs, view))

    def books(self, where: Sequence[str] | None = None) -> list[dict[str, Any]]:
        return [
            {
                "id": book.id,
                "source": book.record.source,
                "name": book.record.name,
                "pages": book.record.pages,
                "metadata": book.metadata,
            }
            for book in self.view.select((), _listed(where))
        ]

    def page(self, book: str, page: int, source: str | None = None) -> Image.Image:
        """Return a page from the scans."""
        shown = require_open(self.view.page(book, page, source))
        shown.require_scan_as_indexed()
        scan = read_page(shown.book.location, shown.record, DecodeOptions(colour=True))
        return scan.image.resize(scan.size)


def require_open(page: VisiblePage) -> VisiblePage:
    if page.book.access != "open":
        raise ForbiddenError("this book shows only snippets")
    return page


def _example_page(
    view: LibraryView, book: str | None, page: int | None, file: str | None, source: str | None
) -> VisiblePage:
    """A box finds itself, so boxes on a book of snippets would read all of it out."""
    if book is not None and page is not None:
        return require_open(view.page(book, page, source))
    if file is None:
        raise BadCallError("a box needs a page: give a file, or a book and a page number")
    return require_open(view.page_of_file(file, page or 1, source))


def _collector(top: int | Collector | None) -> Collector:
    if isinstance(top, Collector):
        return top
    if top is not None and top < 1:
        raise BadCallError("top must be at least 1")
    return Collector.best(top) if top else Collector.all_confident()


def _listed(names: Sequence[str] | None) -> Sequence[str]:
    return [names] if isinstance(names, str) else names or ()


def _regions(view: LibraryView, marks: Sequence[Mark]) -> list[Region]:
    if len(marks) > MOST_MARKS:
        raise BadCallError(f"at most {MOST_MARKS} hits can be marked right, and as many wrong")
    places = ((mark.book_id, mark.page, mark.box) if isinstance(mark, Hit) else mark for mark in marks)
    return [view.page(book, page).region(_as_box(box)) for book, page, box in places]


def _checked(text: str) -> str:
    if not text.strip():
        raise BadCallError("the query is blank")
    if len(text) > MOST_QUERY_LENGTH:
        raise BadCallError(f"the query has {len(text):,} characters, and the limit is {MOST_QUERY_LENGTH}")
    if text.count("+") >= MOST_WORDS_ON_A_PAGE:
        raise BadCallError(f"at most {MOST_WORDS_ON_A_PAGE} words can be joined by +")
    return text


def _as_box(box: Sequence[float]) -> Box:
    try:
        x, y, width, height = (round(side) for side in box)
    except TypeError, ValueError, OverflowError:
        raise BadCallError("a box is four numbers: x, y, width and height") from None
    return x, y, width, height


def _as_pixels(image: ImageLike | None) -> Array:
    if isinstance(image, np.ndarray):
        if not image.size or not (image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (3, 4))):
            raise BadCallError(f"an array of shape {image.shape} is not an image")
        image = Image.fromarray(
            image if image.dtype == np.uint8 else (image * (255 / max(image.max(), 1e-6))).astype(np.uint8)
        )
    if isinstance(image, Image.Image):
        return np.asarray(flatten(image))
    assert image is not None
    return read_file(
        image if isinstance(image, bytes) else Path(image), DecodeOptions(most_pixels=MOST_QUERY_PIXELS)
    ).grey
