"""Word boxes and labels that the user brings, and the pages that they belong to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
import regex

from bovw.arrays import Box
from bovw.errors import BadCallError
from storage.books import Book, Page, natural, page_key
from storage.layouts import LAYOUT_SUFFIXES, Layout, read_layouts
from storage.tables import read_table

PageKey = tuple[str, int]


@dataclass(frozen=True)
class Word:
    page: PageKey
    box: Box
    text: str


def read_words(file: Path, labelled: bool = False) -> list[Word]:
    words = []
    for row in read_table(file, ("page", "x", "y", "w", "h", *(["text"] if labelled else []))):
        x, y, width, height = map(row.whole_number, "xywh")
        if min(width, height) < 0 or max(abs(x), abs(y), width, height) > 1 << 24:
            raise BadCallError(f"{row.place}: {x} {y} {width} {height} is not a box of x, y, width and height")
        page = page_key(row.cells["page"], row.whole_number("part") if row.cells.get("part") else 0)
        words.append(Word(page, (x, y, width, height), row.cells.get("text", "")))
    return words


class GivenBoxes:
    """A table, a layout file, or a folder of layout files."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._table: dict[PageKey, list[Box]] = defaultdict(list)
        self._layouts: dict[Path, list[Layout]] = {}
        if path.is_dir() or path.suffix.lower() in LAYOUT_SUFFIXES:
            files = sorted(path.rglob("[!.]*"), key=natural) if path.is_dir() else [path]
            read = ((file, read_layouts(file)) for file in files if file.suffix.lower() in LAYOUT_SUFFIXES)
            self._layouts = {file: layouts for file, layouts in read if layouts}
            if not self._layouts:
                raise BadCallError(f"there is no ALTO, PAGE XML or hOCR in {path}")
        else:
            for word in read_words(path):
                self._table[word.page].append(word.box)

    def match(self, books: Sequence[Book]) -> tuple[dict[PageKey, Layout], list[str]]:
        """Return the layout of each page that has one, and the names in the boxes that fit no page."""
        pages = {page_key(page.file, page.part): page for book in books for page in book.pages}
        matched = {key: Layout(np.array(boxes, np.float32)) for key, boxes in self._table.items() if key in pages}
        strays = [file for file, part in self._table if (file, part) not in pages]
        runs = _runs_by_stem(books)
        for file, layouts in self._layouts.items():
            run = self._run_for(file, layouts, runs)
            if run is None and len(self._layouts) == 1 and len(layouts) == len(pages):
                run = list(pages.values())
            if run is None:
                strays.append(str(file))
            for page, layout in zip(run or [], layouts, strict=False):
                matched.setdefault(page_key(page.file, page.part), layout)
        if strays and not matched:
            raise BadCallError(
                f"the boxes name pages such as {strays[0]!r}, but the source's are like {min(pages)[0]!r}"
            )
        return matched, strays

    def _run_for(self, file: Path, layouts: list[Layout], runs: dict[str, list[list[Page]]]) -> list[Page] | None:
        """Go by the file's own name, then by the image that it names, and among namesakes by their folders."""
        stems = [*_stems(file.name), _stem(layouts[0].image)]
        found = next(
            (fits for stem in stems if (fits := [r for r in runs.get(stem, []) if len(r) == len(layouts)])), []
        )
        folders = {*file.parent.parts, *PurePosixPath(page_key(layouts[0].image)[0]).parent.parts}

        def kinship(run: list[Page]) -> int:
            path = PurePosixPath(run[0].file, run[0].member)
            return len(folders & {name for part in path.parent.parts for name in (part, PurePosixPath(part).stem)})

        best = [run for run in found if kinship(run) == max(map(kinship, found))]
        if len(best) > 1:
            raise BadCallError(
                f"{file} fits both {best[0][0].file} and {best[1][0].file}; put it in a folder named as its book"
            )
        return best[0] if best else None


def _runs_by_stem(books: Sequence[Book]) -> dict[str, list[list[Page]]]:
    """A layout file may be named after one page's image, or after a whole book."""
    runs: dict[str, list[list[Page]]] = defaultdict(list)
    for book in books:
        named = [(_stem(page.member or page.file), [page]) for page in book.pages]
        if len({stem for stem, _ in named}) < len(named):
            named = []
        for stem, run in [*named, (_stem(book.name), list(book.pages))]:
            if run not in runs[stem]:
                runs[stem].append(run)
    return runs


def _stem(name: str) -> str:
    return PurePosixPath(page_key(name)[0]).stem.casefold()


def _stems(name: str) -> Iterator[str]:
    """Yield `12.alto`, then `12`: tools add their own endings."""
    stem = _stem(name)
    yield stem
    yield regex.sub(r"([._-](alto|page|hocr|ocr|gt|text|jpe?g|png|tiff?|jp2|pdf))+$", "", stem)
