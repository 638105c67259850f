"""Apply a table of metadata to the books that its rows name."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from bovw.errors import BadCallError
from storage.annotations.metadata import BookRow
from storage.books import Key, loose_name, name_of, normal_name
from storage.index.access import names_for, restrict
from storage.index.catalogue import Catalogue
from storage.index.register import OPEN, Register, strictest


class Role(Enum):
    OWN = auto()
    FORMER = auto()
    COPY = auto()


class Place(NamedTuple):
    """A name of a book. One that still waits to be read has no id."""

    book: str
    key: Key
    role: Role = Role.OWN


class _Match(NamedTuple):
    place: Place
    height: int
    """How many folders the row's name stands above the book."""


@dataclass
class Described:
    strays: list[BookRow] = field(default_factory=list)
    """Rows that name no book."""
    opened: set[str] = field(default_factory=set)
    """Books that a new row opens by their own name."""


def places_in(catalogue: Catalogue) -> list[Place]:
    register = catalogue.register
    return [
        *(Place(entry.book.id, entry.book.key) for entry in catalogue.books),
        *(Place(entry.id, entry.key) for entry in catalogue.snapshot.withdrawn),
        *(Place(book, key, Role.FORMER) for book, keys in register.names.items() for key in keys),
        *(Place(copy.book, copy.key, Role.COPY) for copy in register.copies),
    ]


class Names:
    """Finds the books that a row means."""

    def __init__(self, places: Iterable[Place], locations: dict[str, str]) -> None:
        self._matches = defaultdict[str, list[_Match]](list)
        for place in places:
            for name, height in names_for(place.key, locations.get(place.key[0], "")).items():
                self._matches[name].append(_Match(place, height))

    def all_for(self, row: BookRow) -> list[_Match]:
        """A restriction takes every book that the row could mean."""
        matches = self._matches.get(loose_name(row.book), [])
        return [match for match in matches if loose_name(row.source) in ("", loose_name(match.place.key[0]))]

    def best_for(self, row: BookRow) -> list[_Match]:
        """Anything else takes only the likeliest: present names before former ones, and exact before loose."""
        matches = [match for match in self.all_for(row) if match.place.book]
        matches = [m for m in matches if m.place.role is Role.OWN] or [
            m for m in matches if m.place.role is Role.FORMER
        ]
        named = [match for match in matches if not match.height]
        named = [m for m in named if normal_name(name_of(*m.place.key)) == normal_name(row.book)] or named
        if len({match.place.key[0] for match in named}) > 1 and len({match.place.book for match in named}) > 1:
            raise BadCallError(f"{row.place}: {row.book!r} is in several sources; add a column `source`")
        return named + [match for match in matches if match.height]


def describe(
    register: Register, rows: Sequence[BookRow], names: Names, deliberate: bool, moved: Collection[str] = ()
) -> Described:
    """Change the register as the rows say. The strictest access wins, and a blank one changes nothing.

    A row loosens access only if the call is `deliberate` or the row is new. So a table that is given every night
    never opens a book that has `moved` to a name which it lists.
    """
    described, cells = Described(), defaultdict[str, list[tuple[int, dict[str, str]]]](list)
    levels, loosened, rules = defaultdict[str, list[str]](list), set[str](), defaultdict[str, dict[str, str]](dict)
    for row in rows:
        every, best = names.all_for(row), names.best_for(row)
        if not every:
            described.strays.append(row)
        for match in best:
            cells[match.place.book].append((match.height, row.fields))
        if not row.access:
            continue
        source, name = loose_name(row.source), loose_name(row.book)
        rules[source][name] = strictest(row.access, rules[source].get(name, OPEN))
        for match in best if row.access == OPEN else every:
            levels[match.place.book].append(row.access)
        if deliberate or register.rules.get(source, {}).get(name) != row.access:
            loosened |= {match.place.book for match in best if not (match.height and match.place.book in moved)}
            described.opened |= {match.place.book for match in best if row.access == OPEN and not match.height}
    for book, given in cells.items():
        register.fields[book] = _merged(register.fields.get(book, {}), given)
    for book in filter(None, levels):
        if book in loosened:
            register.set_access(book, strictest(*levels[book]))
        else:
            restrict(register, book, strictest(*levels[book]))
    register.rules |= {source: register.rules.get(source, {}) | table for source, table in rules.items()}
    described.opened = {book for book in described.opened if register.access_of(book) == OPEN}
    return described


def _merged(fields: dict[str, str], given: list[tuple[int, dict[str, str]]]) -> dict[str, str]:
    """A blank cell clears a field, unless another row fills it. A book's own row goes before its folder's."""
    merged = {name: value for name, value in fields.items() if all(name not in cells for _, cells in given)}
    for _, cells in sorted(given, key=lambda entry: -entry[0]):
        merged |= {name: value for name, value in cells.items() if value}
    return merged
