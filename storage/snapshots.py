"""Snapshots: small numbered files that say what the index holds. Creating the next number is the commit."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime

import regex

from bovw.errors import BadIndexError
from storage.store import Store

FORMAT = 1
_OWN_FOLDERS = {"snapshots", "encoders", "vocabularies", "shards", "work"}


@dataclass(frozen=True)
class Snapshot:
    method: str
    encoder: str
    vocabulary: str
    sources: dict[str, str] = field(default_factory=dict)
    """Where each named source was last seen."""
    shards: list[str] = field(default_factory=list)
    removed: dict[str, list[int]] = field(default_factory=dict)
    """For a shard, the rows of its books that no longer count."""
    number: int = 0
    time: str = ""
    format: int = FORMAT


def latest(store: Store) -> Snapshot | None:
    numbers = [int(name[:-5]) for name in store.names("snapshots") if regex.fullmatch(r"\d+\.json", name)]
    return read_snapshot(store, max(numbers)) if numbers else None


def require_latest(store: Store) -> Snapshot:
    if snapshot := latest(store):
        return snapshot
    problem = "is not a wordspot index" if store.exists("") else "does not exist"
    raise BadIndexError(f"{store.root} {problem}; make one with `wordspot ingest`")


def require_room(store: Store) -> None:
    """Refuse to start an index among a user's other files."""
    if store.root.is_file() or (
        latest(store) is None and {n for n in store.names("") if n[0] != "."} - _OWN_FOLDERS - {"lost+found"}
    ):
        raise BadIndexError(f"{store.root} is not a wordspot index, and is not empty; choose a new folder")


def read_snapshot(store: Store, number: int) -> Snapshot:
    try:
        fields = json.loads(store.read(_name(number)))
        if fields["format"] > FORMAT:
            raise BadIndexError(
                f"the index has format {fields['format']}, and this release reads up to {FORMAT}; upgrade wordspot"
            )
        return Snapshot(**fields)
    except (ValueError, TypeError, KeyError) as error:
        raise BadIndexError(f"the index is damaged: {_name(number)} is not a snapshot") from error


def commit(store: Store, change: Callable[[Snapshot | None], Snapshot]) -> Snapshot:
    """Apply a change to the latest snapshot. A writer that loses the race applies it again to the winner's."""
    while True:
        base = latest(store)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        snapshot = replace(change(base), number=base.number + 1 if base else 1, time=now)
        if store.create(_name(snapshot.number), json.dumps(asdict(snapshot), indent=1).encode()):
            return snapshot


def _name(number: int) -> str:
    return f"snapshots/{number:08}.json"
