"""What is known about books: title, author, year, language, shelf mark, and any column of the user's own."""

import json
from collections.abc import Callable
from pathlib import Path

import regex

from bovw.errors import BadCallError, BadIndexError
from storage.books import digest
from storage.store import Store
from storage.tables import Row, read_table

Metadata = dict[str, dict[str, dict[str, str]]]
"""By source, then by a book's path, then by field."""
ACCESS = ("open", "snippets", "hidden")
_CONDITION = regex.compile(r"\s*([\w -]+?)\s*([=~])(.*)", regex.DOTALL)
_RANGE = regex.compile(r"(\d*)\s*\.\.\s*(\d*)")


def read_metadata_table(file: Path) -> list[Row]:
    rows = [
        Row(row.place, {field_name(name): cell for name, cell in row.cells.items() if name})
        for row in read_table(file, ("book",))
    ]
    for row in rows:
        fields = row.cells.keys() - {"book", "source"}
        row.cells.update({name: " ".join(row.cells[name].split()) for name in fields})
        if access := row.cells.get("access"):
            row.cells["access"] = access.lower()
            if access.lower() not in ACCESS:
                raise BadCallError(f"{row.place}: access is {access!r}; it must be {', '.join(ACCESS)} or empty")
        if year := row.cells.get("year"):  # spreadsheets make numbers of years
            row.cells["year"] = regex.sub(r"^(\d)[, .'\u00a0\u202f]?(\d{3})([.,]0{1,2})?$", r"\1\2", year)
    return rows


def field_name(heading: str) -> str:
    return regex.sub(r"[\s-]+", "_", heading.strip().lower()).replace("shelfmark", "shelf_mark")


def keep_metadata(store: Store, metadata: Metadata) -> str:
    name = digest(metadata)
    store.write(f"metadata/{name}.json", json.dumps(metadata).encode())
    return name


def load_metadata(store: Store, name: str) -> Metadata:
    try:
        metadata: Metadata = json.loads(store.read(f"metadata/{name}.json")) if name else {}
    except FileNotFoundError, ValueError:
        metadata = {}
    if name and digest(metadata) != name:
        raise BadIndexError(f"the index is damaged: metadata/{name}.json is missing or not whole")
    return metadata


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
