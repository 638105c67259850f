"""The public corpora of transcribed handwriting, and the lines on their pages."""

import tomllib
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from lxml import etree

from bovw.arrays import Array
from training.folders import CORPORA, HERE

_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff")


@dataclass(frozen=True)
class TranscribedLine:
    text: str
    baseline: Array
    """Points (x, y), left to right, in the pixels that the transcription counts in."""
    outline: Array


@dataclass(frozen=True)
class TranscribedPage:
    image: Path
    transcription: Path
    writer: str
    weight: float
    held_out: bool

    def read(self) -> tuple[float, list[TranscribedLine]]:
        """Return the width that the ALTO or PAGE file gives the page, and its lines."""
        root = etree.parse(self.transcription).getroot()
        page = root.find(".//{*}Page")
        if page is None:
            return 0, []
        read_line = _page_line if "imageWidth" in page.attrib else _alto_line
        lines = [read_line(element) for element in root.iterfind(".//{*}TextLine")]
        width = float(page.get("imageWidth") or page.get("WIDTH") or 0)
        return width, [line for line in lines if len(line.baseline) > 1 and len(line.outline) > 2]


@dataclass(frozen=True)
class Corpus:
    repository: str
    commit: str
    holds: str
    credit: str
    weight: float
    writer_a_page: bool = False
    held_out: Sequence[str] = ()

    @property
    def folder(self) -> Path:
        return CORPORA / self.repository.partition("/")[2]

    def pages(self) -> Iterator[TranscribedPage]:
        """Pair each image with the transcription of its name: the one beside it, or else the only one."""
        transcriptions = sorted(self.folder.rglob("*.xml"), key=lambda path: (-len(path.name), path))
        beside = {path.with_suffix(""): path for path in transcriptions}
        anywhere = {path.stem: path for path in transcriptions}
        for image in sorted(path for path in self.folder.rglob("*") if path.suffix.lower() in _IMAGE_SUFFIXES):
            if transcription := beside.get(image.with_suffix("")) or anywhere.get(image.stem):
                name = unicodedata.normalize("NFC", str(image.relative_to(CORPORA)))
                writer = name if self.writer_a_page else name.rpartition("/")[0]
                yield TranscribedPage(image, transcription, writer, self.weight, any(n in name for n in self.held_out))


def load_corpora() -> list[Corpus]:
    return [Corpus(**table) for table in tomllib.loads((HERE / "corpora.toml").read_text())["corpus"]]


def _alto_line(line: etree._Element) -> TranscribedLine:
    text = " ".join(string.get("CONTENT", "") for string in line.iterfind("{*}String"))
    return TranscribedLine(text, _points(line, "BASELINE"), _points(line.find("{*}Shape/{*}Polygon"), "POINTS"))


def _page_line(line: etree._Element) -> TranscribedLine:
    baseline, outline = (_points(line.find(tag), "points") for tag in ("{*}Baseline", "{*}Coords"))
    return TranscribedLine(line.findtext("{*}TextEquiv/{*}Unicode") or "", baseline, outline)


def _points(element: etree._Element | None, attribute: str) -> Array:
    numbers = [] if element is None else element.get(attribute, "").replace(",", " ").split()
    return np.array(numbers[: len(numbers) // 2 * 2], float).reshape(-1, 2)
