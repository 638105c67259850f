"""Changes to which books count. Each takes a catalogue and returns the next snapshot, so it can be applied again."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import replace

from bovw.errors import BadCallError
from storage.books import name_of
from storage.catalogue import Catalogue, Shelved, StoredShard
from storage.metadata import keep_metadata
from storage.snapshots import Aside, Snapshot
from storage.tables import Row


def add_shard(catalogue: Catalogue, shard: StoredShard) -> Snapshot:
    """A new book replaces its old self, unless it has fewer readable pages: then it is held."""
    base = catalogue.snapshot
    indexed = {entry.book.key: entry for entry in catalogue.books}
    unwanted = {entry[:2] for entry in base.withdrawn}
    held, gone = {entry[:2]: entry for entry in base.held}, []
    for row, book in enumerate(shard.books):
        place, old = Aside(*book.key, shard.name, row), indexed.get(book.key)
        held.pop(book.key, None)
        if book.key in unwanted:
            gone.append(place)
        elif old and book.readable < old.book.readable:
            gone.append(held.setdefault(book.key, place))
        elif old:
            gone.append(place_of(catalogue, old))
    return _marked(replace(base, shards=[*base.shards, shard.name], held=list(held.values())), gone)


def accept(catalogue: Catalogue, book: str, source: str | None) -> Snapshot:
    base, old = catalogue.snapshot, catalogue.the_book(book, source)
    waiting = [entry for entry in base.held if entry[:2] == old.book.key]
    if not waiting:
        raise BadCallError(f"no replacement for {book!r} is held")
    return _marked(replace(base, held=_without(base.held, old.book.key)), [place_of(catalogue, old)], waiting)


def remove(catalogue: Catalogue, book: str, source: str | None) -> Snapshot:
    base, place = catalogue.snapshot, place_of(catalogue, catalogue.the_book(book, source))
    return _marked(replace(base, withdrawn=[*base.withdrawn, place], held=_without(base.held, place[:2])), [place])


def restore(catalogue: Catalogue, book: str, source: str | None) -> Snapshot:
    """Let a removed book back: at once if the index still has its pages, else with the next ingest."""
    base, entry = catalogue.snapshot, withdrawn_book(catalogue.snapshot, book, source)
    cleared = replace(base, withdrawn=_without(base.withdrawn, entry[:2]), purged=_without(base.purged, entry[:2]))
    return _marked(cleared, [], [entry] if entry.shard in base.shards else [])


def withdrawn_book(snapshot: Snapshot, book: str, source: str | None) -> Aside:
    found = [e for e in snapshot.withdrawn if book.rstrip("/") == name_of(*e[:2]) and source in (None, e.source)]
    if len(found) != 1:
        raise BadCallError(
            f"{book!r} is in several sources; name the source" if found else f"no book {book!r} was removed"
        )
    return found[0]


def describe(
    catalogue: Catalogue, rows: Sequence[Row], coming: Iterable[tuple[str, str]] = ()
) -> tuple[Snapshot | None, list[str]]:
    """Set the fields that the table has, clearing those left empty. Also say which rows name no book.

    `coming` holds books that are about to be added, so that a restricted one is never open for a moment.
    """
    metadata, strays = deepcopy(catalogue.given_metadata), []
    keys: dict[str, set[tuple[str, str]]] = {}
    for key in coming:
        keys.setdefault(name_of(*key), set()).add(key)
    for row in rows:
        cells = dict(row.cells)
        name, source = cells.pop("book"), cells.pop("source", "") or None
        found = {entry.book.key for entry in catalogue.named(name)} | keys.get(name, set())
        found = {key for key in found if source in (None, key[0])}
        if len(found) > 1:
            raise BadCallError(f"{row.place}: {name!r} is in several sources; add a column `source`")
        strays += [f"{row.place}: there is no book {name!r}"] * (not found)
        for source, path in found:
            merged = metadata.setdefault(source, {}).get(path, {}) | cells
            metadata[source][path] = {field: value for field, value in merged.items() if value}
    if metadata == catalogue.given_metadata:
        return None, strays
    return replace(catalogue.snapshot, metadata=keep_metadata(catalogue.store, metadata)), strays


def place_of(catalogue: Catalogue, entry: Shelved) -> Aside:
    return Aside(*entry.book.key, catalogue.snapshot.shards[entry.shard], entry.row)


def _without(entries: list[Aside], key: tuple[str, str]) -> list[Aside]:
    return [entry for entry in entries if entry[:2] != key]


def _marked(snapshot: Snapshot, gone: Iterable[Aside], back: Iterable[Aside] = ()) -> Snapshot:
    removed = {shard: set(rows) for shard, rows in snapshot.removed.items()}
    for entry in gone:
        removed.setdefault(entry.shard, set()).add(entry.row)
    for entry in back:
        removed[entry.shard].discard(entry.row)
    return replace(snapshot, removed={shard: sorted(rows) for shard, rows in removed.items() if rows})
