"""Erase a book from every snapshot, for takedowns."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from bovw.errors import BadIndexError
from flows.cluster.building import build_shard
from flows.cluster.jobs import StoredBook, Target
from storage.index import changes, snapshots, upkeep
from storage.index.access import pass_on
from storage.index.bundles import read_records
from storage.index.catalogue import Catalogue
from storage.index.names import BookNames
from storage.index.register import HIDDEN
from storage.index.shards import PURGED, StoredShard, book_records
from storage.index.snapshots import Snapshot
from storage.index.store import Store


def purge(store: Store, book: str, source: str | None) -> Snapshot:
    """Copy each shard that holds the book without it, let all snapshots point at the copy, and delete the old one.

    A purge that was cut short finishes when it is run again.
    """
    copies: dict[str, str | None] = {}
    doomed: set[str] = set()

    def change(base: Snapshot) -> Snapshot:
        catalogue = Catalogue(store, base)
        register = catalogue.register.draft()
        names = BookNames(catalogue)
        if names.named(book, source) or not changes.withdrawn_books(catalogue, book, source):
            banned = names.the_book(book, source).book.id
            base = changes.remove(catalogue, banned, None)
        else:
            banned = changes.withdrawn_book(catalogue, book, source).id
        kept = [upkeep.as_of_now(old, base) for old in upkeep.history(store) if old.number >= base.collected]
        records = {shard: snapshot.records.get(shard, "") for snapshot in reversed(kept) for shard in snapshot.shards}
        shards = {shard for shard in store.names("shards") if _holds(store, shard, banned)}
        doomed.update(f"shards/{shard}" for shard in shards)
        doomed.update(_records_that_name(store, banned))
        for shard in shards & records.keys() - copies.keys():
            copies[shard] = _copy_without(store, shard, records[shard], banned, required=shard in base.shards)
        renamed = {shard: copy for shard, copy in copies.items() if copy}
        rewritten = {old: renamed.get(new, new) for old, new in base.rewritten.items()} | renamed
        sharing = catalogue.fingerprints.sharing(catalogue.fingerprints.of_books([banned]))
        pass_on(register, sharing, HIDDEN)
        base = replace(base, metadata=changes.with_register(catalogue, register).metadata)
        return upkeep.as_of_now(base, replace(base, purged=sorted({*base.purged, banned}), rewritten=rewritten))

    snapshot = snapshots.commit(store, f"purge {book}", change)
    for folder in doomed:
        store.delete(
            sorted(store.files(folder), key=lambda name: name.endswith((".json", "books.parquet", "pages.parquet")))
        )
    store.delete([name for name in store.files("work") if name.endswith(".npz")])
    return snapshot


def _holds(store: Store, shard: str, book: str) -> bool:
    if all(book != other for _, other in upkeep.books_in(store, f"shards/{shard}")):
        return False
    try:
        return any(other.id == book and other.version != PURGED for other in StoredShard(store, shard).books)
    except BadIndexError:
        return True


def _records_that_name(store: Store, book: str) -> Iterator[str]:
    """Those of a shard from which the book is already erased hold nothing of it but its name."""
    for folder in (f"records/{name}" for name in store.names("records")):
        with suppress(BadIndexError):
            if any(o.id == book and o.version != PURGED for o in book_records(read_records(store, folder, "books"))):
                yield folder


def _copy_without(store: Store, name: str, records: str, book: str, required: bool) -> str | None:
    try:
        shard = StoredShard(store, name, records)
        facts, rows = shard.bundle.facts, [StoredBook(name, row, records) for row in range(len(shard.books))]
        return build_shard(Target(store, facts["method"], facts["encoder"]), facts["vocabulary"], rows, {book})
    except BadIndexError:
        if required:
            raise
        return None  # only an earlier snapshot had it, and could not have been rolled back to
