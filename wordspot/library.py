"""The Python interface. The command line and the server go through it too."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bovw.arrays import Array, Box
from bovw.errors import BadCallError, ForbiddenError, ShardLostError, UnknownLettersError, WordspotError
from bovw.fleet import Fleet
from bovw.query import Picture, Query, Region, Typed, Want
from storage import snapshots
from storage.catalogue import Catalogue
from storage.fonts import draw_query
from storage.sources.images import Wish, flatten
from storage.sources.reading import read_file, read_page
from wordspot.answers import Answer, Hit
from wordspot.cutouts import cut_outs
from wordspot.keeper import Keeper, PathLike
from wordspot.romanised import to_script
from wordspot.shelf import Leaf, Shelf

__all__ = ["Answer", "Hit", "Library", "WordspotError"]

MOST_QUERY_LENGTH = 200
MOST_WORDS_ON_A_PAGE = 8
MOST_QUERY_PIXELS = 50_000_000
MOST_MARKS = 20
_TRIES = 4
ImageLike = PathLike | bytes | Array | Image.Image
Mark = Hit | tuple[str, int, Box]
"""A hit, or its book, page and box."""


class Library(Keeper):
    """An index. It answers from the snapshot that was latest when it was first asked, until `refresh`."""

    def __init__(
        self, index: PathLike, restricted: bool = False, place: Callable[[Catalogue], Fleet] | None = None
    ) -> None:
        """With `restricted`, each book's `access` holds, as it does on the server. `place` puts shards on workers."""
        super().__init__(index)
        self._shelve = partial(Shelf, restricted=restricted, place=place)
        self._shelf: Shelf | None = None

    @property
    def shelf(self) -> Shelf:
        shelf = self._shelf or self._shelve(Catalogue(self.store, snapshots.require_latest(self.store)))
        self._shelf = shelf
        return shelf

    def refresh(self) -> None:
        """Take up the latest snapshot. Searches that run meanwhile use the one before."""
        if self._shelf and (snapshot := snapshots.require_latest(self.store)).writer != self._shelf.snapshot.writer:
            self._shelf = self._shelve(Catalogue(self.store, snapshot, self._shelf.catalogue)).opened()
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
        top: int | Want | None = 20,
        books: Sequence[str] | None = None,
        where: Sequence[str] | None = None,
        right: Sequence[Mark] = (),
        wrong: Sequence[Mark] = (),
        script: str | None = None,
        scheme: str = "iast",
        font: PathLike | None = None,
        shelf: Shelf | None = None,
    ) -> Answer:
        """Find typed `text`, or the word in an `image`, or the word in a `box` on a page of the library.

        The page is named by `file`, or by `book` and `page`. With `top=None`, return all confident hits.
        `books` and `where` narrow the search, and hits marked `right` or `wrong` steer it. `script` turns
        Latin letters, in `scheme`, into that Indic script. A `shelf` pins the search to its snapshot.
        """
        shelf, started = (shelf or self.shelf).opened(), time.perf_counter()
        if sum(given is not None for given in (text, image, box)) != 1:
            raise BadCallError("give one query: text, an image, or a box on a page")
        query: Query
        if text is not None:
            query = Typed(_checked(to_script(_checked(text), script, scheme) if script else text))
        elif box is not None:
            query = _example_page(shelf, book, page, file, source).region(_as_box(box))
        else:
            query = Picture(_as_pixels(image))
        want = _want(top)._replace(right=_regions(shelf, right), wrong=_regions(shelf, wrong))
        tries = _TRIES
        while True:
            scope, missing = shelf.scope(_listed(books), _listed(where))
            try:
                matches = shelf.catalogue.engine.search(query, want, scope)
                break
            except UnknownLettersError as unknown:
                assert isinstance(query, Typed)
                query = Picture(draw_query(query.text.strip(" \t\"'“”‘’*"), str(unknown), Path(font) if font else None))
            except ShardLostError:
                if not (tries := tries - 1):
                    raise
        hits, ms = [shelf.hit(match) for match in matches.found], 1000 * (time.perf_counter() - started)
        stages = {stage: 1000 * seconds for stage, seconds in scope.seconds.items()}
        stages["coordinate"] = ms - sum(stages.values())
        complete = matches.complete and not missing
        return Answer(hits, complete, ms, shelf.snapshot.number, missing, stages, partial(cut_outs, shelf))

    def books(self, where: Sequence[str] | None = None) -> list[dict[str, Any]]:
        return [
            {"id": v.id, "source": v.book.source, "name": v.book.name, "pages": v.book.pages, "metadata": v.metadata}
            for v in self.shelf.select((), _listed(where))
        ]

    def page(self, book: str, page: int, source: str | None = None) -> Image.Image:
        """Return a page from the scans."""
        leaf = require_open(self.shelf.leaf(book, page, source))
        leaf.require_scan_as_indexed()
        scan = read_page(leaf.volume.location, leaf.record, Wish(colour=True))
        return scan.image.resize(scan.size)


def require_open(leaf: Leaf) -> Leaf:
    if leaf.volume.access != "open":
        raise ForbiddenError("this book shows only snippets")
    return leaf


def _example_page(shelf: Shelf, book: str | None, page: int | None, file: str | None, source: str | None) -> Leaf:
    """A box finds itself, so boxes on a book of snippets would read all of it out."""
    if book is not None and page is not None:
        return require_open(shelf.leaf(book, page, source))
    if file is None:
        raise BadCallError("a box needs a page: give a file, or a book and a page number")
    return require_open(shelf.leaf_of_file(file, page or 1, source))


def _want(top: int | Want | None) -> Want:
    if isinstance(top, Want) or top is None:
        return top or Want()
    if top < 1:
        raise BadCallError("top must be at least 1")
    return Want(top, top)


def _listed(names: Sequence[str] | None) -> Sequence[str]:
    return [names] if isinstance(names, str) else names or ()


def _regions(shelf: Shelf, marks: Sequence[Mark]) -> list[Region]:
    if len(marks) > MOST_MARKS:
        raise BadCallError(f"at most {MOST_MARKS} hits can be marked right, and as many wrong")
    places = ((mark.book_id, mark.page, mark.box) if isinstance(mark, Hit) else mark for mark in marks)
    return [shelf.leaf(book, page).region(_as_box(box)) for book, page, box in places]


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
    return read_file(image if isinstance(image, bytes) else Path(image), Wish(most_pixels=MOST_QUERY_PIXELS)).grey
