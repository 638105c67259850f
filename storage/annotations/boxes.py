"""Word boxes and labels that the user brings, and the pages that they belong to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import regex

from bovw.arrays import Box
from bovw.errors import BadCallError
from storage.annotations.layouts import LAYOUT_SUFFIXES, Layout, read_layouts
from storage.annotations.tables import read_table
from storage.books import Book, Page, natural, normal_name, page_key

type PageKey = tuple[str, int]
type SourcePage = tuple[str, PageKey]


class _Pages(NamedTuple):
    """What a layout file may be named after: one page's image, or a whole book."""

    source: str
    pages: tuple[Page, ...]

    def __str__(self) -> str:
        return f"{self.pages[0].file} in the source {self.source}"


@dataclass(frozen=True)
class Word:
    page: PageKey
    box: Box
    text: str
    source: str = ""


def read_words(file: Path, labelled: bool = False) -> list[Word]:
    words = []
    for row in read_table(file, ("page", "x", "y", "w", "h", *(["text"] if labelled else []))):
        x, y, width, height = map(row.whole_number, "xywh")
        if min(width, height) < 0 or max(abs(x), abs(y), width, height) > 1 << 24:
            raise BadCallError(f"{row.place}: {x} {y} {width} {height} is not a box of x, y, width and height")
        page = page_key(row.cells["page"], row.whole_number("part") if row.cells.get("part") else 0)
        words.append(Word(page, (x, y, width, height), row.cells.get("text", ""), row.cells.get("source", "")))
    return words


class GivenBoxes:
    """A table, a layout file, or a folder of layout files."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._table: dict[SourcePage, list[Box]] = defaultdict(list)
        self._layouts: dict[Path, list[Layout]] = {}
        if path.is_dir() or path.suffix.lower() in LAYOUT_SUFFIXES:
            files = sorted(path.rglob("[!.]*"), key=natural) if path.is_dir() else [path]
            read = ((file, read_layouts(file)) for file in files if file.suffix.lower() in LAYOUT_SUFFIXES)
            self._layouts = {file: layouts for file, layouts in read if layouts}
            if not self._layouts:
                raise BadCallError(f"there is no ALTO, PAGE XML or hOCR in {path}")
        else:
            for word in read_words(path):
                self._table[word.source, word.page].append(word.box)

    def match(self, books: Sequence[Book]) -> tuple[dict[SourcePage, Layout], list[str]]:
        """Return the layout of each page that has one, and the names in the boxes that fit no page."""
        matched, strays = self._match_table(books)
        names = _Names(books if self._layouts else ())
        for file, layouts in self._layouts.items():
            placed = names.place(file, layouts)
            if not placed and len(self._layouts) == 1:
                pages = [(book.source, page) for book in books for page in book.pages]
                placed = list(zip(pages, layouts, strict=True)) if len(pages) == len(layouts) else []
            strays += [str(file)] * (len(placed) < len(layouts))
            for (source, page), layout in placed:
                matched.setdefault((source, page_key(page.file, page.part)), layout)
        if strays and books and not matched:
            example = books[0].pages[0].file
            raise BadCallError(f"the boxes name pages such as {strays[0]!r}, but the source's are like {example!r}")
        return matched, strays

    def _match_table(self, books: Sequence[Book]) -> tuple[dict[SourcePage, Layout], list[str]]:
        sources, matched, strays = defaultdict[PageKey, set[str]](set), dict[SourcePage, Layout](), []
        for book in books:
            for page in book.pages:
                sources[page_key(page.file, page.part)].add(book.source)
        for (wanted, key), boxes in self._table.items():
            fitting = sorted(source for source in sources.get(key, ()) if wanted in ("", normal_name(source)))
            if len(fitting) > 1:
                raise BadCallError(
                    f"{self._path}: {key[0]} is in the sources {' and '.join(fitting)}; add a column `source`"
                )
            strays += [key[0]] * (not fitting)
            matched |= {(source, key): Layout(np.array(boxes, np.float32)) for source in fitting}
        return matched, strays


class _Names:
    """Pages and books by the stem of their name, and by that with each folder that they lie in."""

    def __init__(self, books: Sequence[Book]) -> None:
        self._targets: list[_Pages] = []
        self._numbers = defaultdict[tuple[str, str], set[int]](set)
        for book in books:
            named = {_stem(page.member or page.file): (page,) for page in book.pages}
            own_files = list(named.items()) if len(named) == len(book.pages) else []
            for stem, pages in dict.fromkeys([*own_files, (_stem(book.name), book.pages)]):
                folders = (book.source, *PurePosixPath(pages[0].file, pages[0].member).parent.parts)
                for folder in {"", *map(normal_name, folders), *(normal_name(PurePosixPath(f).stem) for f in folders)}:
                    self._numbers[stem, folder].add(len(self._targets))
                self._targets.append(_Pages(book.source, pages))

    def place(self, file: Path, layouts: list[Layout]) -> list[tuple[tuple[str, Page], Layout]]:
        """Go by the file's own name, and else by the images that it names."""
        for stem in _stems(file.name):
            if placed := self._under(stem, file, layouts):
                return placed
        by_image = defaultdict[str, list[Layout]](list)
        for layout in layouts:
            by_image[layout.image].append(layout)
        return [pair for image, own in by_image.items() for pair in self._under(_stem(image), file, own)]

    def _under(self, stem: str, file: Path, layouts: list[Layout]) -> list[tuple[tuple[str, Page], Layout]]:
        """Among namesakes, the nearest folder that tells them apart decides."""
        numbers = self._numbers.get((stem, ""), set())
        for folder in (
            *PurePosixPath(normal_name(layouts[0].image)).parent.parts[::-1],
            *file.absolute().parent.parts[::-1],
        ):
            if len(numbers) > 1 and (within := numbers & self._numbers.get((stem, normal_name(folder)), set())):
                numbers = within
        targets = (self._targets[number] for number in sorted(numbers))
        fitting = list(islice(((target, pages) for target in targets if (pages := _fit(target.pages, layouts))), 2))
        if len(fitting) > 1:
            advice = "put it in a folder named as its book, and that in one named as its source"
            raise BadCallError(f"{file} fits both {fitting[0][0]} and {fitting[1][0]}; {advice}")
        return [
            ((target.source, page), one) for target, pages in fitting for page, one in zip(pages, layouts, strict=True)
        ]


def _fit(pages: Sequence[Page], layouts: list[Layout]) -> Sequence[Page]:
    """Return each layout's page: by its own number, or else in order if there is one for every page."""
    numbers = [layout.number for layout in layouts if layout.number is not None]
    if len(set(numbers)) < len(layouts):
        return pages if len(pages) == len(layouts) else ()
    first = min(numbers) if len(pages) == len(layouts) else 0  # some programs count from 1
    return [pages[number - first] for number in numbers] if max(numbers) - first < len(pages) else ()


def _stem(name: str) -> str:
    return PurePosixPath(page_key(name)[0]).stem.casefold()


def _stems(name: str) -> Iterator[str]:
    """Yield `12.alto`, then `12`: tools add their own endings."""
    stem = _stem(name)
    yield stem
    yield regex.sub(r"([._-](alto|page|hocr|ocr|gt|text|jpe?g|png|tiff?|jp2|pdf))+$", "", stem)
