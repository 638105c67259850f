"""Word boxes from ALTO, PAGE XML and hOCR."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import regex

from bovw.arrays import Array
from bovw.errors import BadCallError, UnreadableError
from storage.sources import markup
from storage.sources.faults import decoding
from storage.sources.markup import Element

LAYOUT_SUFFIXES = (".xml", ".alto", ".html", ".hocr", ".htm", ".xhtml")
_HOCR_HEAD_BYTES = 100_000


@dataclass(frozen=True)
class Layout:
    """The words of one page, as rows of x, y, width and height on a page of `size`, or in pixels."""

    boxes: Array
    size: tuple[float, float] | None = None
    image: str = ""
    number: int | None = None
    """The page's place in its book, from 0, where the file says."""


def read_layouts(file: Path) -> list[Layout]:
    """Return a layout for each page of the file, and none for XML of another kind."""
    try:
        with decoding(), file.open("rb") as stream:
            content = markup.read_limited(stream)
            if b"ocr_page" in content[:_HOCR_HEAD_BYTES]:
                return list(_hocr(markup.parse(content, html=True)))
            if file.suffix.lower() not in (".xml", ".alto"):
                return []
            root = markup.parse(content)
            reader = {"alto": _alto, "pcgts": _page_xml}.get(root.tag.rpartition("}")[2].lower())
            return list(reader(root)) if reader else []
    except UnreadableError as error:
        raise BadCallError(f"can't read the boxes in {file}: {error}") from error


def _layout(words: list[tuple[str, list[float]]], width: str | None, height: str | None, image: str) -> Layout:
    """Punctuation that stands as a word of its own is left out."""
    boxes = [box for text, box in words if not text.strip() or regex.search(r"[\w\p{Co}]", text)]
    size = (float(width or 0), float(height or 0))
    return Layout(np.array(boxes, np.float32).reshape(-1, 4), size if min(size) > 0 else None, image)


def _alto(root: Element) -> Iterator[Layout]:
    for page in root.iterfind(".//{*}Page"):
        words = [
            (word.get("CONTENT", ""), [float(word.get(side)) for side in ("HPOS", "VPOS", "WIDTH", "HEIGHT")])
            for word in page.iterfind(".//{*}String[@HPOS][@VPOS][@WIDTH][@HEIGHT]")
        ]
        layout = _layout(words, page.get("WIDTH"), page.get("HEIGHT"), markup.text_of(root, "fileName"))
        if layout.size is None and (unit := markup.text_of(root, "MeasurementUnit")) not in ("", "pixel"):
            raise UnreadableError(f"its unit is {unit}, so its Page needs a WIDTH and a HEIGHT")
        yield layout


def _page_xml(root: Element) -> Iterator[Layout]:
    for page in root.iterfind("{*}Page"):
        words = []
        for outline in page.iterfind(".//{*}Word/{*}Coords"):
            listed = outline.get("points") or " ".join(
                f"{p.get('x')},{p.get('y')}" for p in outline.iterfind("{*}Point")
            )
            points = np.array([point.split(",") for point in listed.split()], float)
            if len(points):
                text = outline.getparent().findtext("{*}TextEquiv/{*}Unicode") or ""
                words.append((text, [*points.min(axis=0), *np.ptp(points, axis=0)]))
        yield _layout(words, page.get("imageWidth"), page.get("imageHeight"), page.get("imageFilename", ""))


def _hocr(root: Element) -> Iterator[Layout]:
    for page in root.xpath("//*[contains(@class, 'ocr_page')]"):
        spans = page.xpath(".//*[contains(@class, 'ocrx_word')]")
        corners = (("".join(word.itertext()), _bbox(word)) for word in spans)
        words = [(text, [box[0], box[1], box[2] - box[0], box[3] - box[1]]) for text, box in corners if box]
        image = regex.search(r"""\bimage ["']?([^"';]+)""", page.get("title", ""))
        number = regex.search(r"\bppageno\s+(\d{1,9})", page.get("title", ""))
        width, height = map(str, (_bbox(page) or [0, 0, 0, 0])[2:])
        yield replace(
            _layout(words, width, height, image[1] if image else ""), number=int(number[1]) if number else None
        )


def _bbox(element: Element) -> list[float] | None:
    found = regex.search(r"\bbbox(?:\s+(-?[\d.]+)){4}", element.get("title", ""))
    return [float(side) for side in found.captures(1)] if found else None
