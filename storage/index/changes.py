"""Changes to which books count. Each takes a catalogue and returns the next snapshot, so it can be applied again."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from bovw.errors import BadCallError
from storage.annotations.metadata import BookRow
from storage.books import Key, name_of
from storage.index import access
from storage.index.catalogue import BookEntry, Catalogue
from storage.index.describing import Names, describe, places_in
from storage.index.fingerprints import (
    Fingerprints,
    as_table,
    fingerprints_of,
    fingerprints_of_readings,
    keep_fingerprints,
)
from storage.index.names import BookNames, by_name
from storage.index.register import OPEN, Register, keep_register
from storage.index.shards import StoredShard
from storage.index.snapshots import Aside, Snapshot


def add_shard(catalogue: Catalogue, shard: StoredShard, opened: Collection[str]) -> Snapshot:
    """A new book replaces its old self, unless it has fewer readable pages: then it is held.

    A book takes the restrictions of those whose pages it shares, unless a row has just `opened` it.
    """
    base, register = catalogue.snapshot, catalogue.register.draft()
    name, sharing = _take_fingerprints(catalogue, shard)
    withdrawn, held, gone = dict(catalogue.withdrawn), {entry.id: entry for entry in base.held}, []
    for row, book in enumerate(shard.books):
        place, old = Aside(*book.key, shard.name, row, book.id, book.version), catalogue.by_id.get(book.id)
        others = sharing.get(book.id, [])
        if not old and (removed := [other for other in others if other in withdrawn]) and book.id not in withdrawn:
            withdrawn[book.id] = place
            register.inherited[book.id] = max(removed, key=lambda other: other in base.purged)
        if book.id not in opened:
            if not old:  # a table may have been applied while the book was read
                access.restrict(register, book.id, access.ruled_access(register, book.key, base.sources[book.source]))
            access.inherit(register, book.id, others, withdrawn if old else ())
        held.pop(book.id, None)
        if book.id in withdrawn:
            gone.append(place)
        elif old and book.readable < old.book.readable:
            gone.append(held.setdefault(book.id, place))
        elif old:
            gone.append(place_of(catalogue, old))
    access.pass_on(register, sharing)
    snapshot = replace(
        with_register(catalogue, register),
        shards=[*base.shards, shard.name],
        held=list(held.values()),
        withdrawn=list(withdrawn.values()),
        fingerprints=[*base.fingerprints, name],
    )
    return marked(snapshot, gone)


def _take_fingerprints(catalogue: Catalogue, shard: StoredShard) -> tuple[str, dict[str, list[str]]]:
    """Keep a new shard's fingerprints, and say whose pages its books have gained."""
    rows, known = range(len(shard.books)), catalogue.fingerprints
    pages = [page for n in rows for page in fingerprints_of(shard.books[n].id, [p for _, p in shard.pages_of(n)])]
    readings = [page for row in rows for page in fingerprints_of_readings(shard, row)] if known.has_readings else []
    sharing = Fingerprints([known.table, table := as_table(pages)]).sharing(known.unseen(pages + readings))
    return keep_fingerprints(catalogue.store, table), sharing


def apply_table(
    catalogue: Catalogue, rows: Sequence[BookRow], default_access: str | None
) -> tuple[Snapshot, list[BookRow]]:
    """Return the rows that name no book, too."""
    register = catalogue.register.draft()
    register.default_access = default_access or register.default_access
    strays = describe(register, rows, Names(places_in(catalogue), catalogue.snapshot.sources), deliberate=True).strays
    follow_scans(catalogue, register)
    return with_register(catalogue, register), strays


def follow_scans(catalogue: Catalogue, register: Register) -> None:
    """Extend a draft's new restrictions to the books that share those books' pages."""
    before = catalogue.register.access
    if restricted := [book for book, level in register.access.items() if level not in (OPEN, before.get(book))]:
        access.pass_on(register, catalogue.fingerprints.sharing(catalogue.fingerprints.of_books(restricted)))


def with_register(catalogue: Catalogue, register: Register) -> Snapshot:
    if register == catalogue.register:
        return catalogue.snapshot
    return replace(catalogue.snapshot, metadata=keep_register(catalogue.store, register))


def accept(catalogue: Catalogue, book: str, source: str | None) -> Snapshot:
    base, old = catalogue.snapshot, BookNames(catalogue).the_book(book, source)
    waiting = [entry for entry in base.held if entry.id == old.book.id]
    if not waiting:
        raise BadCallError(f"no replacement for {book!r} is held")
    return marked(replace(base, held=without(base.held, old.book.id)), [place_of(catalogue, old)], waiting)


def remove(catalogue: Catalogue, book: str, source: str | None) -> Snapshot:
    return withdraw(catalogue, catalogue.snapshot, BookNames(catalogue).the_book(book, source))


def withdraw(catalogue: Catalogue, base: Snapshot, entry: BookEntry) -> Snapshot:
    place = place_of(catalogue, entry)
    return marked(
        replace(base, withdrawn=[*without(base.withdrawn, place.id), place], held=without(base.held, place.id)), [place]
    )


def restore(catalogue: Catalogue, book: str, source: str | None) -> Snapshot:
    """Let a removed book back: at once if the index still has its pages, else with the next ingest."""
    base, entry = catalogue.snapshot, withdrawn_book(catalogue, book, source)
    if catalogue.at(entry.key):
        raise BadCallError(f"another book now has the name {book!r}; rename that one, and ingest, first")
    purged = [other for other in base.purged if other != entry.id]
    cleared = replace(base, withdrawn=without(base.withdrawn, entry.id), purged=purged)
    return marked(cleared, [], [entry] if entry.shard in base.shards else [])


def withdrawn_books(catalogue: Catalogue, book: str, source: str | None) -> list[Aside]:
    """Find removed books by their id or their name, or else by a name that they or a copy have had."""
    entries, register = catalogue.withdrawn, catalogue.register
    other_names: list[tuple[Key, str]] = [(copy.key, copy.book) for copy in register.copies]
    other_names += [(key, owner) for owner, keys in register.names.items() for key in keys]
    found = (
        [book] * (book in entries)
        or by_name([(entry.key, entry.id) for entry in entries.values()], book, source)
        or by_name([pair for pair in other_names if pair[1] in entries], book, source)
    )
    return [entries[one] for one in dict.fromkeys(found)]


def withdrawn_book(catalogue: Catalogue, book: str, source: str | None) -> Aside:
    found = withdrawn_books(catalogue, book, source)
    if len(found) > 1:
        choices = " or ".join(f"{name_of(*entry.key)} in {entry.source} ({entry.id})" for entry in found)
        raise BadCallError(f"{book!r} may be {choices}; name the source, or give the id")
    if not found:
        raise BadCallError(f"no book {book!r} was removed")
    return found[0]


def place_of(catalogue: Catalogue, entry: BookEntry) -> Aside:
    book = entry.book
    return Aside(*book.key, catalogue.snapshot.shards[entry.shard], entry.row, book.id, book.content and book.version)


def without(entries: list[Aside], book: str) -> list[Aside]:
    return [entry for entry in entries if entry.id != book]


def marked(snapshot: Snapshot, gone: Iterable[Aside], back: Iterable[Aside] = ()) -> Snapshot:
    """Mark shards' rows as not counting, or as counting again."""
    removed = {shard: set(rows) for shard, rows in snapshot.removed.items()}
    for entry in gone:
        removed.setdefault(entry.shard, set()).add(entry.row)
    for entry in back:
        removed[entry.shard].discard(entry.row)
    return replace(snapshot, removed={shard: sorted(rows) for shard, rows in removed.items() if rows})
