"""Read the tables that users bring, however a spreadsheet saved them."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bovw.errors import BadCallError

_MOST_LINES_A_ROW = 100
_MOST_LINES_ABOVE_HEADING = 50


@dataclass(frozen=True)
class Row:
    place: str
    """The file and line, for messages."""
    header: list[str]
    values: list[str]
    separator: str = ","

    @cached_property
    def cells(self) -> dict[str, str]:
        return dict(zip(self.header, self.values + [""] * len(self.header), strict=False))

    def whole_number(self, column: str) -> int:
        text = "".join(self.cells[column].split())
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
            raise BadCallError(f"{self.place}: {column} is {text!r}, which can be read two ways; write whole numbers")
        try:
            return round(float(text.replace(",", ".")))
        except ValueError, OverflowError:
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
    for first, line in enumerate(lines[:_MOST_LINES_ABOVE_HEADING]):
        for separator in "\t,;|":
            header = [name.strip().lower() for name in _cells([line], separator)[0]]
            if set(required) <= set(header):
                return _rows(file, lines, first + 1, separator, header)
    raise BadCallError(f"{file} needs a header row with the columns {' '.join(required)}")


def _cells(lines: list[str], separator: str) -> tuple[list[str], int]:
    """Return the first row, and how many lines it takes. Quotes that don't pair up are text."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader, []), reader.line_num
    except csv.Error:
        return lines[0].rstrip("\n").split(separator), 1


def _rows(file: Path, lines: list[str], number: int, separator: str, header: list[str]) -> Iterator[Row]:
    while number < len(lines):
        # Tab-separated files often hold stray quotes. One can't open a cell that runs on over whole rows.
        whole_rows = all(line.count("\t") + 1 >= len(header) > 1 for line in lines[number : number + 2])
        cells, taken = _cells(lines[number : number + (1 if whole_rows else _MOST_LINES_A_ROW)], separator)
        place, cells, number = f"{file}, line {number + 1}", [cell.strip() for cell in cells], number + taken
        if any(cells[len(header) :]):
            raise BadCallError(f"{place} has more cells than the header; quote the cell that holds {separator!r}")
        if any(cells):
            yield Row(place, header, cells[: len(header)], separator)
