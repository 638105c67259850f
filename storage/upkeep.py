"""Look after an index: its history, rollback, checksums, repair and clean-up."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from bovw.errors import BadCallError, BadIndexError
from storage import snapshots
from storage.books import name_of
from storage.bundles import Bundle, read_records
from storage.encoders import encoder_hash, keep_encoder, read_encoder, shipped_encoder
from storage.metadata import load_metadata
from storage.snapshots import CONTENT_FOLDERS, Aside, NewerFormatError, Snapshot
from storage.store import Store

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
    banned = {entry[:2] for entry in now.purged}

    def moved(entries: list[Aside]) -> list[Aside]:
        return [e._replace(shard=renamed.get(e.shard, "")) for e in entries if e[:2] not in banned]

    return replace(
        old,
        shards=list(renamed.values()),
        removed={renamed[shard]: rows for shard, rows in old.removed.items()},
        held=moved(old.held),
        withdrawn=moved(old.withdrawn) + now.purged,
        purged=now.purged,
        rewritten=now.rewritten,
        collected=now.collected,
    )


def rollback(store: Store, number: int) -> Snapshot:
    """Commit a copy of an earlier snapshot. This works even where the latest one is damaged."""
    while True:
        following, now = max(snapshots.numbers(store), default=0) + 1, next(history(store))
        old = as_of_now(snapshots.read_snapshot(store, number), now)
        if number < now.collected:
            raise BadCallError(f"clean-up has deleted the files of snapshots before {now.collected}")
        if damage := verify(store, old):
            raise BadIndexError(f"snapshot {number} is damaged: {damage[0].file}")
        if snapshot := snapshots.try_commit(store, f"rollback to {number}", old, following):
            return snapshot


def verify(store: Store, snapshot: Snapshot) -> list[Damage]:
    found = []
    for shard in snapshot.shards:
        advice = "restore it from a backup; or run `wordspot verify --repair`, then ingest its books again"
        found += [
            Damage(file, [name_of(*key) for key in _live_keys(store, snapshot, shard)], advice)
            for file in _damaged(store, f"shards/{shard}")
        ]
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
        load_metadata(store, snapshot.metadata)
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
        if not damaged & {*base.shards}:
            return None
        shards = [shard for shard in base.shards if shard not in damaged]
        lost = {key for shard in damaged & {*base.shards} for key in _live_keys(store, base, shard)}
        return replace(
            base,
            shards=shards,
            removed={shard: rows for shard, rows in base.removed.items() if shard in shards},
            held=[entry for entry in base.held if entry.shard in shards and entry[:2] not in lost],
        )

    return snapshots.commit(store, "repair", change)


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
    return own | {f"shards/{shard}" for shard in snapshot.shards}


def _part_of(file: str) -> str:
    return "/".join(file.split("/")[:2])


def _damaged(store: Store, folder: str) -> list[str]:
    try:
        return Bundle(store, folder).damaged_files()
    except BadIndexError:
        return [f"{folder}/bundle.json"]


def keys_in(store: Store, shard: str) -> list[tuple[str, str]]:
    """A shard names its books twice, in bundle.json and in books.parquet, so one damaged file can't hide them."""
    with suppress(BadIndexError):
        return [(source, path) for source, path in Bundle(store, f"shards/{shard}").facts["books"]]
    with suppress(BadIndexError):
        return [(row["source"], row["path"]) for row in read_records(store, f"shards/{shard}", "books").to_pylist()]
    return []


def _live_keys(store: Store, snapshot: Snapshot, shard: str) -> list[tuple[str, str]]:
    return [key for row, key in enumerate(keys_in(store, shard)) if row not in snapshot.removed.get(shard, ())]
