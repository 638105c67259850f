"""What is known about books: title, author, year, language, shelf mark, and any column of the user's own."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import regex

from bovw.errors import BadCallError
from storage.annotations.tables import Row, read_table
from storage.index.register import ACCESS, HIDDEN, OPEN, SNIPPETS, strictest

_CONDITION = regex.compile(r"\s*([\w -]+?)\s*([=~])(.*)", regex.DOTALL)
_RANGE = regex.compile(r"(\d*)\s*\.\.\s*(\d*)")
_ACCESS_HEADING = regex.compile(
    r"\W*access[\W_]*(level|status|type|right|restriction|condition|control|\d+|\(.*)?s?\W*"
)
_NAMES = ("book", "source")


@dataclass(frozen=True)
class BookRow:
    place: str
    book: str
    source: str
    access: str
    """Empty where the row says nothing of it."""
    fields: dict[str, str]

    @property
    def restricts(self) -> bool:
        return self.access not in ("", OPEN)

    @property
    def complaint(self) -> str:
        return f"{self.place}: there is no book {self.book!r}"


def require_access(level: str | None) -> None:
    if level is not None and level not in ACCESS:
        raise BadCallError(f"the default access is {level!r}; it must be {', '.join(ACCESS)}")


def read_metadata_table(file: Path) -> list[BookRow]:
    """Read it whole or not at all, as a row that is misread may leave a book open."""
    rows = list(read_table(file, ("book",)))
    headings = [field_name(heading) for heading in rows[0].header] if rows else []
    access = [column for column, heading in enumerate(headings) if _is_access(heading, column, rows)]
    for row in rows if access or any(_holds_a_restriction(row) for row in rows) else ():
        _require_whole(row, access)
    return [_book_row(row, headings, access) for row in rows]


def _is_access(heading: str, column: int, rows: list[Row]) -> bool:
    """A column is known by its heading, or else by its values."""
    values = {row.values[column].casefold() for row in rows if column < len(row.values)} - {""}
    return bool(_ACCESS_HEADING.fullmatch(heading)) or (
        heading not in (*_NAMES, "title") and {OPEN} != values <= set(ACCESS) and bool(values)
    )


def _holds_a_restriction(row: Row) -> bool:
    others = (value for heading, value in zip(row.header, row.values, strict=False) if heading not in _NAMES)
    return any(value in (HIDDEN, SNIPPETS) for value in others)


def _require_whole(row: Row, access: list[int]) -> None:
    if len(row.values) <= max(access, default=-1):
        raise BadCallError(f"{row.place} has {len(row.values)} cells, too few to reach the column of access")
    if _holds_a_restriction(row) and not any(row.values[column] for column in access):
        raise BadCallError(f"{row.place} has a restriction outside the column `access`")
    for value in row.values:
        later_lines = value.partition("\n")[2]
        parts = {part.strip().casefold() for part in regex.split(f"[\n{regex.escape(row.separator)}]", value)}
        if later_lines and (parts & set(ACCESS) or value.count(row.separator) >= len(row.header) - 1):
            raise BadCallError(f"{row.place} has a quote that is closed only in a later row; close it, or take it out")


def _book_row(row: Row, headings: list[str], access: list[int]) -> BookRow:
    levels = [row.values[column].casefold() for column in access if row.values[column]]
    for level in levels:
        if level not in ACCESS:
            raise BadCallError(f"{row.place}: access is {level!r}; it must be {', '.join(ACCESS)} or empty")
    fields = {heading: "" for column, heading in enumerate(headings) if heading and column not in access}
    for heading, value in zip(headings, row.values, strict=False):
        if heading in _NAMES and fields[heading] not in ("", value):
            raise BadCallError(f"{row.place} has two columns `{heading}`, which disagree")
        if heading in fields and value:
            fields[heading] = value if heading in _NAMES else " ".join(value.split())
    if year := fields.get("year"):  # spreadsheets make numbers of years
        fields["year"] = regex.sub(r"^(\d)[, .'\u00a0\u202f]?(\d{3})([.,]0{1,2})?$", r"\1\2", year)
    return BookRow(
        row.place, fields.pop("book"), fields.pop("source", ""), strictest(*levels) if levels else "", fields
    )


def field_name(heading: str) -> str:
    return regex.sub(r"[\s-]+", "_", heading.strip().lower()).replace("shelfmark", "shelf_mark")


def condition(text: str) -> tuple[str, Callable[[str], bool]]:
    """Read `field=value`, `field~part` or `field=1700..1799`, and return the field and its test."""
    found = _CONDITION.fullmatch(text)
    if not found:
        raise BadCallError(f"{text!r} is not a filter such as language=kan, title~voyage or year=1700..1799")
    field, wanted = field_name(found[1]), found[3].strip().casefold()
    if found[2] == "~":
        return field, lambda value: wanted in value.casefold()
    if bounds := _RANGE.fullmatch(wanted):
        low, high = float(bounds[1] or 0), float(bounds[2] or "inf")
        return field, lambda value: any(
            low <= float(number) <= high for number in regex.findall(r"\d{3,}|^\d+$", value)[:1]
        )
    return field, lambda value: value.casefold() == wanted
