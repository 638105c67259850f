"""The Python interface. The command line and the server go through it too."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from bovw.arrays import Array, Box
from bovw.errors import BadCallError, UnknownLettersError, UnreadableImageError, WordspotError
from bovw.query import Matches, Picture, Query, Typed
from storage.fonts import draw_query
from storage.scans import read_image, to_grey
from storage.snapshots import require_latest
from storage.store import Store
from wordspot.answers import Answer, Hit
from wordspot.romanised import to_script
from wordspot.shelf import Shelf

if TYPE_CHECKING:
    from flows.ingest import IngestReport

__all__ = ["Answer", "Hit", "Library", "WordspotError"]

PathLike = str | os.PathLike[str]
MOST_QUERY_LENGTH = 200
MOST_QUERY_PIXELS = 50_000_000


class Library:
    """An index. It answers from the snapshot that was latest when it was first asked, until `refresh`."""

    def __init__(self, index: PathLike) -> None:
        self.store = Store(Path(index).expanduser().resolve())

    @cached_property
    def shelf(self) -> Shelf:
        return Shelf(self.store, require_latest(self.store))

    def refresh(self) -> None:
        self.__dict__.pop("shelf", None)

    def ingest(
        self,
        *sources: PathLike,
        boxes: PathLike | None = None,
        method: str | None = None,
        cluster: str | None = None,
        workers: int | None = None,
        pages_a_shard: int = 1000,
        progress: Callable[[str, int, int], None] = lambda *_: None,
    ) -> "IngestReport":
        """Index the new and changed books of the sources. A script must call this under `if __name__ == "__main__"`."""
        from flows.ingest import IngestSettings, ingest  # a search should not wait for Dask

        if not sources:
            raise BadCallError("name at least one source")
        names = [os.fspath(source) for source in sources]
        settings = IngestSettings(
            names, self.store.root, Path(boxes) if boxes else None, method, cluster, workers, pages_a_shard
        )
        report = ingest(settings, progress)
        self.refresh()
        if report.books:
            self.warm_up()
        return report

    def warm_up(self) -> None:
        """Run each kind of query once, so that its loops are compiled and cached before a reader waits for them."""
        strokes = np.tile(np.repeat(np.array([255, 0, 255], np.uint8), 4), (24, 5))
        for query in (Typed("warm"), Picture(np.pad(strokes, 12, constant_values=255))):
            with suppress(BadCallError):
                self.shelf.searcher.search(query, 1, self.shelf.allowed(None))

    def search(
        self,
        text: str | None = None,
        *,
        image: PathLike | bytes | Array | Image.Image | None = None,
        box: Sequence[int] | None = None,
        book: str | None = None,
        page: int | None = None,
        file: str | None = None,
        source: str | None = None,
        top: int | None = 20,
        books: Sequence[str] | None = None,
        script: str | None = None,
        scheme: str = "iast",
        font: PathLike | None = None,
    ) -> Answer:
        """Find typed `text`, or the word in an `image`, or the word in a `box` on a page of the library.

        The page is named by `file`, or by `book` and `page`. With `top=None`, return all confident hits.
        `books` narrows the search. `script` turns Latin letters, in `scheme`, into that Indic script.
        """
        shelf = self.shelf
        searcher, started = shelf.searcher, time.perf_counter()
        if sum(given is not None for given in (text, image, box)) != 1:
            raise BadCallError("give one query: text, an image, or a box on a page")
        if top is not None and top < 1:
            raise BadCallError("top must be at least 1")
        query: Query
        if text is not None:
            query = Typed(_checked(to_script(_checked(text), script, scheme) if script else text))
        elif box is not None:
            query = shelf.region(*shelf.find_page(book, page, file, source), _as_box(box))
        else:
            query = Picture(_as_pixels(image))
        matches: Matches
        try:
            matches = searcher.search(query, top, shelf.allowed(books))
        except UnknownLettersError as unknown:
            assert isinstance(query, Typed)
            drawn = draw_query(query.text.strip(" \t\"'“”‘’"), str(unknown), Path(font) if font else None)
            matches = searcher.search(Picture(drawn), top, shelf.allowed(books))
        hits = [shelf.hit(match) for match in matches.found]
        return Answer(hits, matches.complete, 1000 * (time.perf_counter() - started), shelf.snapshot.number)

    def scan(self, book: str, page: int, source: str | None = None) -> Array:
        """Return a page in grey, from the scans."""
        return self.shelf.scan(*self.shelf.find_page(book, page, None, source))

    def status(self) -> dict[str, Any]:
        shelf = self.shelf
        books = [entry.book for entry in shelf.books]
        failed = [
            {
                "source": entry.book.source,
                "book": entry.book.name,
                "page": row - entry.book.first_page + 1,
                "file": page.file,
                "cause": page.error,
            }
            for entry in shelf.books
            if entry.book.failed
            for row, page in shelf.pages_of(entry)
            if page.error
        ]
        encoder = self.store.path(f"encoders/{shelf.snapshot.encoder}.onnx").stat().st_size
        return {
            "snapshot": shelf.snapshot.number,
            "time": shelf.snapshot.time,
            "method": shelf.snapshot.method,
            "books": len(books),
            "pages": sum(book.pages - book.failed for book in books),
            "words": sum(book.words for book in books),
            "shards": len(shelf.shards),
            "bytes": encoder + shelf.vocabulary.size + sum(shard.bundle.size for shard in shelf.shards),
            "failed": failed,
        }


def _checked(text: str) -> str:
    if not text.strip():
        raise BadCallError("the query is blank")
    if len(text) > MOST_QUERY_LENGTH:
        raise BadCallError(f"the query has {len(text):,} characters, and the limit is {MOST_QUERY_LENGTH}")
    return text


def _as_box(box: Sequence[int]) -> Box:
    try:
        x, y, width, height = (round(side) for side in box)
    except (TypeError, ValueError, OverflowError):
        raise BadCallError("a box is four numbers: x, y, width and height") from None
    return x, y, width, height


def _as_pixels(image: PathLike | bytes | Array | Image.Image | None) -> Array:
    if isinstance(image, np.ndarray):
        if not image.size or image.ndim not in (2, 3):
            raise BadCallError(f"an array of shape {image.shape} is not an image")
        image = Image.fromarray(
            image if image.dtype in (np.uint8, np.bool_) else (image * (255 / max(image.max(), 1e-6))).astype(np.uint8)
        )
    if isinstance(image, Image.Image):
        return to_grey(image)
    assert image is not None
    try:
        return read_image(image if isinstance(image, bytes) else Path(image), most_pixels=MOST_QUERY_PIXELS)
    except UnreadableImageError as error:
        raise BadCallError(f"can't read {'the image' if isinstance(image, bytes) else image}: {error}") from error
