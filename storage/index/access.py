"""How a restriction reaches books: by the names that they come to, and by the pages that they share."""

import posixpath
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from storage.books import Key, loose_name
from storage.index.register import HIDDEN, OPEN, Register, strictest
from storage.sources.items import BOOK_FILE_SUFFIXES


def names_for(key: Key, location: str) -> dict[str, int]:
    """Return the loose names by which a row may mean a book, each with how many folders it stands above the book.

    A name counts from the source, or begins with the source's name or with any end of its location.
    """
    parts, above = PurePosixPath(loose_name(key[1])).parts, PurePosixPath(loose_name(location)).parts
    roots = {"", loose_name(key[0]), *("/".join(above[first:]) for first in range(len(above)))}
    names = {
        posixpath.normpath(posixpath.join(root, *parts[:kept])): len(parts) - kept
        for kept in range(len(parts) + 1)
        for root in roots
    }
    own_files = (name for name, height in names.items() if not height and name.endswith(BOOK_FILE_SUFFIXES))
    return {name.rpartition(".")[0]: 0 for name in own_files} | names


def ruled_access(register: Register, key: Key, location: str) -> str | None:
    """Return what the rows of earlier tables say of a place, if anything."""
    tables = [register.rules[source] for source in ("", loose_name(key[0])) if source in register.rules]
    levels = [table[name] for table in tables for name in names_for(key, location) if name in table]
    return strictest(*levels) if levels else None


def restrict(register: Register, book: str, level: str | None) -> bool:
    """Make a book at least this strict. Return whether that changed what readers see."""
    before = register.access_of(book)
    if level and level != OPEN and strictest(level, before) == level and register.access.get(book) != level:
        register.set_access(book, level)
    return register.access_of(book) != before


def inherit(register: Register, book: str, others: Iterable[str], withdrawn: Iterable[str] = ()) -> None:
    """Give a book the restrictions of those with which it shares pages. A removed one counts as hidden."""
    for other in others:
        if restrict(register, book, HIDDEN if other in withdrawn else register.access_of(other)):
            register.inherited[book] = other


def pass_on(register: Register, sharing: Mapping[str, list[str]], level: str | None = None) -> None:
    """Extend books' restrictions, or this level, to those that share their pages and that no row has opened."""
    for book, others in sharing.items():
        for other in others:
            if register.access.get(other) != OPEN and restrict(register, other, level or register.access.get(book)):
                register.inherited[other] = book


def rolled_back(old: Register, now: Register) -> Register:
    """Return the old fields with the stricter access of then and now."""
    register = now.draft()
    register.fields, register.default_access = old.fields, strictest(old.default_access, now.default_access)
    for book in old.access.keys() | now.access.keys():
        register.access[book] = strictest(old.access_of(book), now.access_of(book))
    register.inherited = old.inherited | now.inherited
    for source, rules in old.rules.items():
        later = now.rules.get(source, {})
        register.rules[source] = later | {
            name: strictest(level, later.get(name, OPEN)) for name, level in rules.items()
        }
    return register


def closed(register: Register) -> Register:
    """Return a register under which no book is shown, for when the latest restrictions can't be read."""
    register = register.draft()
    register.default_access = HIDDEN
    register.access = {book: HIDDEN for book, level in register.access.items() if level != OPEN}
    return register
