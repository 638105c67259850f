"""Word boxes and labels that the user brings."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from bovw.arrays import Box
from bovw.errors import BadCallError
from storage.books import Page
from storage.tables import read_table


@dataclass(frozen=True)
class Word:
    page: Page
    box: Box
    text: str


def read_words(file: Path, labelled: bool = False) -> list[Word]:
    words = []
    for row in read_table(file, ("page", "x", "y", "w", "h", *(["text"] if labelled else []))):
        x, y, width, height = map(row.whole_number, "xywh")
        if min(width, height) < 0 or max(abs(x), abs(y), width, height) > 1 << 24:
            raise BadCallError(f"{row.place}: {x} {y} {width} {height} is not a box of x, y, width and height")
        part = row.whole_number("part") if row.cells.get("part") else 0
        words.append(Word(page_key(Page(row.cells["page"], part)), (x, y, width, height), row.cells.get("text", "")))
    return words


def read_boxes(file: Path) -> dict[Page, list[Box]]:
    boxes = defaultdict(list)
    for word in read_words(file):
        boxes[word.page].append(word.box)
    return dict(boxes)


def page_key(page: Page) -> Page:
    """Return one name for all the ways to write a page's. A file's only page is also its first."""
    file = unicodedata.normalize("NFC", page.file).replace("\\", "/").removeprefix("./")
    return Page(file, max(page.part, 1))
