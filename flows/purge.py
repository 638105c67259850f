"""Erase a book from every snapshot, for takedowns."""

from dataclasses import replace

from bovw.errors import BadIndexError
from flows.building import build_shard
from flows.jobs import StoredBook, Target
from storage import changes, snapshots, upkeep
from storage.catalogue import PURGED, Catalogue, StoredShard
from storage.snapshots import Aside, Snapshot
from storage.store import Store


def purge(store: Store, book: str, source: str | None) -> Snapshot:
    """Copy each shard that holds the book without it, let all snapshots point at the copy, and delete the old one.

    A purge that was cut short finishes when it is run again.
    """
    copies: dict[str, str | None] = {}
    doomed: set[str] = set()

    def change(base: Snapshot) -> Snapshot:
        catalogue = Catalogue(store, base)
        if catalogue.named(book, source):
            base = changes.remove(catalogue, book, source)
        banned = Aside(*changes.withdrawn_book(base, book, source)[:2])
        kept = [upkeep.as_of_now(old, base) for old in upkeep.history(store) if old.number >= base.collected]
        used = {shard for snapshot in kept for shard in snapshot.shards}
        doomed.update(shard for shard in store.names("shards") if _holds(store, shard, banned[:2]))
        for shard in (doomed & used) - copies.keys():
            copies[shard] = _copy_without(store, shard, banned[:2], required=shard in base.shards)
        renamed = {shard: copy for shard, copy in copies.items() if copy}
        rewritten = {old: renamed.get(new, new) for old, new in base.rewritten.items()} | renamed
        return upkeep.as_of_now(base, replace(base, purged=sorted({*base.purged, banned}), rewritten=rewritten))

    snapshot = snapshots.commit(store, f"purge {book}", change)
    for shard in doomed:
        files = sorted(
            store.files(f"shards/{shard}"), key=lambda name: name.endswith((".json", "books.parquet", "pages.parquet"))
        )
        store.delete(files)
    store.delete(list(store.files("work")))
    return snapshot


def _holds(store: Store, name: str, key: tuple[str, str]) -> bool:
    return key in upkeep.keys_in(store, name) and not _is_erased(store, name, key)


def _is_erased(store: Store, name: str, key: tuple[str, str]) -> bool:
    try:
        return all(book.version == PURGED for book in StoredShard(store, name).books if book.key == key)
    except BadIndexError:
        return False


def _copy_without(store: Store, name: str, key: tuple[str, str], required: bool) -> str | None:
    try:
        shard = StoredShard(store, name)
        facts, rows = shard.bundle.facts, [StoredBook(name, row) for row in range(len(shard.books))]
        return build_shard(Target(store, facts["method"], facts["encoder"]), facts["vocabulary"], rows, {key})
    except BadIndexError:
        if required:
            raise
        return None  # only an earlier snapshot had it, and could not have been rolled back to
