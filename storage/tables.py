"""Read the tables that users bring, however a spreadsheet saved them."""

import codecs
import csv
import io
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bovw.errors import BadCallError


@dataclass(frozen=True)
class Row:
    place: str
    """The file and line, for messages."""
    cells: dict[str, str]

    def whole_number(self, column: str) -> int:
        try:
            return round(float(self.cells[column]))
        except (ValueError, OverflowError):
            raise BadCallError(f"{self.place}: {column} is {self.cells[column]!r}, which is not a number") from None


def read_text(file: Path) -> str:
    try:
        content = file.read_bytes()
        return content.decode(
            "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
        )
    except OSError as error:
        raise BadCallError(f"can't read {file}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise BadCallError(f"{file} is not UTF-8 text; save it as UTF-8") from error


def read_table(file: Path, required: tuple[str, ...]) -> Iterator[Row]:
    """The header is the first row that names the required columns, and it settles the separator."""
    lines = io.StringIO(unicodedata.normalize("NFC", read_text(file)), newline=None).readlines()
    for skipped, line in enumerate(lines[:50]):
        for separator in "\t,;|":
            header = [name.strip().lower() for name in _cells(line, separator)]
            if set(required) <= set(header):
                return _rows(file, lines, skipped + 1, separator, header)
    raise BadCallError(f"{file} needs a header row with the columns {' '.join(required)}")


def _cells(line: str, separator: str) -> list[str]:
    """Tab-separated files often hold stray quotes, which are text."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True), [])
    except csv.Error:
        return line.rstrip("\n").split(separator)


def _rows(file: Path, lines: list[str], first: int, separator: str, header: list[str]) -> Iterator[Row]:
    for number, line in enumerate(lines[first:], first + 1):
        cells = [cell.strip() for cell in _cells(line, separator)]
        if any(cells):
            yield Row(f"{file}, line {number}", dict(zip(header, cells + [""] * len(header), strict=False)))
