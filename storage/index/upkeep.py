"""Look after an index: its history, rollback, checksums, repair and clean-up."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from bovw.errors import BadCallError, BadIndexError
from storage.books import Key, first_id, name_of
from storage.encoders import encoder_hash, keep_encoder, read_encoder, shipped_encoder
from storage.index import access, changes, snapshots
from storage.index.bundles import Bundle, read_records
from storage.index.catalogue import Catalogue
from storage.index.fingerprints import as_table, fingerprints_of, keep_fingerprints
from storage.index.register import keep_register, load_register
from storage.index.shards import book_records
from storage.index.snapshots import CONTENT_FOLDERS, Aside, NewerFormatError, Snapshot
from storage.index.store import Store

KEEP_DAYS = 7


@dataclass(frozen=True)
class Damage:
    file: str
    books: list[str]
    repair: str


def history(store: Store) -> Iterator[Snapshot]:
    """Yield the snapshots that can be read, latest first."""
    listed = snapshots.numbers(store) or [snapshots.require_latest(store).number]
    for number in reversed(listed):
        try:
            yield snapshots.read_snapshot(store, number)
        except NewerFormatError:
            raise
        except BadIndexError:
            continue


def as_of_now(old: Snapshot, now: Snapshot) -> Snapshot:
    """Return an earlier snapshot with all purges since then applied."""
    renamed = {shard: now.rewritten.get(shard, shard) for shard in old.shards}

    def moved(entries: list[Aside]) -> list[Aside]:
        return [entry._replace(shard=renamed.get(entry.shard, "")) for entry in entries if entry.id not in now.purged]

    return replace(
        old,
        shards=list(renamed.values()),
        removed={renamed[shard]: rows for shard, rows in old.removed.items()},
        records={shard: records for shard, records in old.records.items() if shard not in now.rewritten},
        held=moved(old.held),
        withdrawn=moved(old.withdrawn) + [e._replace(shard="", row=0) for e in now.withdrawn if e.id in now.purged],
        purged=now.purged,
        rewritten=now.rewritten,
        collected=now.collected,
        fingerprints=now.fingerprints,
    )


def rollback(store: Store, number: int) -> Snapshot:
    """Commit an earlier snapshot's content under today's restrictions. This works even where the latest is damaged."""
    while True:
        following, now = max(snapshots.numbers(store), default=0) + 1, next(history(store))
        old = as_of_now(snapshots.read_snapshot(store, number), now)
        if number < now.collected:
            raise BadCallError(f"clean-up has deleted the files of snapshots before {now.collected}")
        if damage := verify(store, old):
            raise BadIndexError(f"snapshot {number} is damaged: {damage[0].file}")
        restricted, is_closed = _under_restrictions(Catalogue(store, old), now, is_latest=now.number + 1 == following)
        note = f"rollback to {number}" + ", with every book hidden, as the latest access was lost" * is_closed
        if snapshot := snapshots.try_commit(store, note, restricted, following):
            return snapshot


def _under_restrictions(old: Catalogue, now: Snapshot, is_latest: bool) -> tuple[Snapshot, bool]:
    """Also say whether all books had to be hidden."""
    try:
        register = access.rolled_back(old.register, load_register(old.store, now.metadata))
    except BadIndexError:
        register, is_latest = old.register, False
    name = keep_register(old.store, register if is_latest else access.closed(register))
    snapshot = replace(old.snapshot, metadata=name, sources=now.sources | old.snapshot.sources)
    removed_then = {entry.id for entry in snapshot.withdrawn}
    for entry in now.withdrawn:
        if entry.id in old.by_id:
            snapshot = changes.withdraw(old, snapshot, old.by_id[entry.id])
        elif entry.id not in removed_then:
            snapshot = replace(snapshot, withdrawn=[*snapshot.withdrawn, entry._replace(shard="", row=0)])
    return snapshot, not is_latest


def verify(store: Store, snapshot: Snapshot) -> list[Damage]:
    found = []
    for shard in snapshot.shards:
        advice = "restore it from a backup; or run `wordspot verify --repair`, then ingest its books again"
        folders = [f"shards/{shard}", *([f"records/{snapshot.records[shard]}"] if shard in snapshot.records else [])]
        for file in (file for folder in folders for file in _damaged(store, folder)):
            found.append(Damage(file, [name_of(*key) for key, _ in _live_books(store, snapshot, shard)], advice))
    for name in snapshot.fingerprints:
        advice = "restore it from a backup; or run `wordspot verify --repair`, then ingest again"
        found += [Damage(file, [], advice) for file in _damaged(store, f"fingerprints/{name}")]
    found += [
        Damage(file, [], "run `wordspot reindex`") for file in _damaged(store, f"vocabularies/{snapshot.vocabulary}")
    ]
    try:
        read_encoder(store, snapshot.encoder)
    except BadIndexError:
        is_shipped = snapshot.encoder == encoder_hash(shipped_encoder(snapshot.method))
        command = "verify --repair" if is_shipped else "reindex --reread"
        found.append(Damage(f"encoders/{snapshot.encoder}.onnx", [], f"run `wordspot {command}`"))
    try:
        load_register(store, snapshot.metadata)
    except BadIndexError:
        advice = "restore it from a backup, or roll back to a snapshot from before it"
        found.append(Damage(f"metadata/{snapshot.metadata}.json", [], advice))
    return found


def repair(store: Store) -> Snapshot:
    """Drop what is damaged, so that the rest can be searched and the next ingest reads the lost books again."""

    def change(base: Snapshot) -> Snapshot | None:
        damaged = {damage.file.split("/")[1].partition(".")[0] for damage in verify(store, base)}
        if base.encoder in damaged and base.encoder == encoder_hash(shipped_encoder(base.method)):
            keep_encoder(store, shipped_encoder(base.method))
        damaged |= {shard for shard, records in base.records.items() if records in damaged}
        if not damaged & {*base.shards, *base.fingerprints}:
            return None
        shards = [shard for shard in base.shards if shard not in damaged]
        lost = {book for shard in damaged & {*base.shards} for _, book in _live_books(store, base, shard)}
        repaired = replace(
            base,
            shards=shards,
            removed={shard: rows for shard, rows in base.removed.items() if shard in shards},
            records={shard: records for shard, records in base.records.items() if shard in shards},
            held=[entry for entry in base.held if entry.shard in shards and entry.id not in lost],
            fingerprints=[name for name in base.fingerprints if name not in damaged],
        )
        return _with_fingerprints_anew(Catalogue(store, repaired)) if damaged & {*base.fingerprints} else repaired

    return snapshots.commit(store, "repair", change)


def _with_fingerprints_anew(catalogue: Catalogue) -> Snapshot:
    """Take them from the pages' records. A removed book with no version has its scans looked at by the next ingest."""
    pages = [
        page
        for shard in catalogue.shards
        for row, book in enumerate(shard.books)
        for page in fingerprints_of(book.id, [record for _, record in shard.pages_of(row)])
    ]
    base, name = catalogue.snapshot, keep_fingerprints(catalogue.store, as_table(pages))
    withdrawn = [entry._replace(version="") for entry in base.withdrawn]
    return replace(base, fingerprints=[*base.fingerprints, name], withdrawn=withdrawn)


def collect(store: Store, keep_days: float = KEEP_DAYS, dry_run: bool = False) -> tuple[int, int]:
    """Delete what was neither live nor written in the last days. Return the number of files and their bytes."""
    horizon, doomed = time.time() - keep_days * 86400, dict[str, int]()

    def change(base: Snapshot) -> Snapshot | None:
        wanted, oldest = set(), base.number
        for snapshot in history(store):
            if base.collected <= snapshot.number:
                wanted |= _parts(as_of_now(snapshot, base))
                oldest = snapshot.number
            if datetime.fromisoformat(snapshot.time).timestamp() <= horizon:
                break
        files = {name: facts for folder in CONTENT_FOLDERS for name, facts in store.files(folder).items()}
        wanted |= {_part_of(name) for name, (_, written) in files.items() if written > horizon}
        doomed.clear()
        doomed.update({name: size for name, (size, _) in files.items() if _part_of(name) not in wanted})
        # Committed first, this mark stops a rollback that would race with the deletion.
        return replace(base, collected=oldest) if doomed and oldest > base.collected and not dry_run else None

    snapshots.commit(store, "gc", change)
    if not dry_run:
        store.delete(list(doomed))
    return len(doomed), sum(doomed.values())


def _parts(snapshot: Snapshot) -> set[str]:
    own = {
        f"encoders/{snapshot.encoder}.onnx",
        f"vocabularies/{snapshot.vocabulary}",
        f"metadata/{snapshot.metadata}.json",
    }
    bundles = {"shards": snapshot.shards, "records": snapshot.records.values(), "fingerprints": snapshot.fingerprints}
    return own | {f"{folder}/{name}" for folder, names in bundles.items() for name in names}


def _part_of(file: str) -> str:
    return "/".join(file.split("/")[:2])


def _damaged(store: Store, folder: str) -> list[str]:
    try:
        return Bundle(store, folder).damaged_files()
    except BadIndexError:
        return [f"{folder}/bundle.json"]


def books_in(store: Store, folder: str) -> list[tuple[Key, str]]:
    """Return places and ids. A bundle lists them in bundle.json and in books.parquet, so one file can't hide them."""
    with suppress(BadIndexError):
        rows = Bundle(store, folder).facts["books"]
        return [((row[0], row[1]), row[2] if row[2:] else first_id((row[0], row[1]))) for row in rows]
    with suppress(BadIndexError):
        return [(book.key, book.id) for book in book_records(read_records(store, folder, "books"))]
    return []


def _live_books(store: Store, snapshot: Snapshot, shard: str) -> list[tuple[Key, str]]:
    moved = books_in(store, f"records/{snapshot.records[shard]}") if shard in snapshot.records else []
    books = moved or books_in(store, f"shards/{shard}")
    return [book for row, book in enumerate(books) if row not in snapshot.removed.get(shard, ())]
