"""Snapshots: small numbered files that say what the index holds. Creating the next number is the commit."""

import json
import uuid
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import regex

from bovw.errors import BadCallError, BadIndexError
from storage.books import Key, first_id
from storage.index.runs import last_run
from storage.index.store import Store

FORMAT = 2
CONTENT_FOLDERS = ("encoders", "vocabularies", "shards", "records", "fingerprints", "metadata", "work")


class Aside(NamedTuple):
    """A book that does not count, and where its pages lie if the index still has them."""

    source: str
    path: str
    shard: str
    row: int
    id: str
    version: str

    @property
    def key(self) -> Key:
        return self.source, self.path


@dataclass(frozen=True)
class Snapshot:
    method: str
    encoder: str
    vocabulary: str
    sources: dict[str, str] = field(default_factory=dict)
    """Where each named source was last seen."""
    shards: list[str] = field(default_factory=list)
    removed: dict[str, list[int]] = field(default_factory=dict)
    """For a shard, the rows of its books that don't count."""
    held: list[Aside] = field(default_factory=list)
    """Replacements with fewer pages than the book that they would replace."""
    withdrawn: list[Aside] = field(default_factory=list)
    """Books that the operator removed, and that ingest leaves out."""
    metadata: str = ""
    """The register."""
    purged: list[str] = field(default_factory=list)
    """The ids of those withdrawn books that were erased."""
    records: dict[str, str] = field(default_factory=dict)
    """For a shard whose books have moved, the records that stand in for its own."""
    fingerprints: list[str] = field(default_factory=list)
    rewritten: dict[str, str] = field(default_factory=dict)
    """For a shard that a purge erased, its copy without the book. This holds for earlier snapshots too."""
    collected: int = 0
    """Clean-up may have deleted the files of snapshots before this one."""
    note: str = ""
    number: int = 0
    time: str = ""
    writer: str = ""
    """Random, so that it tells apart even the snapshots of two indexes that were built in one place."""
    format: int = FORMAT


def numbers(store: Store) -> list[int]:
    return sorted(int(name[:-5]) for name in store.names("snapshots") if regex.fullmatch(r"\d+\.json", name))


def latest(store: Store) -> Snapshot | None:
    return read_snapshot(store, listed[-1]) if (listed := numbers(store)) else None


def require_latest(store: Store) -> Snapshot:
    if snapshot := latest(store):
        return snapshot
    problem = "does not exist" if store.is_local and not Path(store.location).exists() else "is not a wordspot index"
    if (run := last_run(store, "ingest")) and run.message:
        raise BadIndexError(f"{store.location} holds no books yet: the ingest of {run.time} failed: {run.message}")
    raise BadIndexError(f"{store.location} {problem}; make one with `wordspot ingest`")


def require_room(store: Store) -> None:
    """Refuse to start an index among a user's other files."""
    others = {name for name in store.names("") if name[0] != "."} - {
        "snapshots",
        "runs",
        "lost+found",
        *CONTENT_FOLDERS,
    }
    if (store.is_local and Path(store.location).is_file()) or (others and not numbers(store)):
        raise BadIndexError(f"{store.location} is not a wordspot index, and is not empty; choose a new folder")


def read_snapshot(store: Store, number: int) -> Snapshot:
    try:
        fields = json.loads(store.read(_name(number)))
        if fields["format"] > FORMAT:
            raise NewerFormatError(
                f"the index has format {fields['format']}, and this release reads up to {FORMAT}; upgrade wordspot"
            )
        if fields["format"] == 1:
            fields = _from_format_1(fields)
        return Snapshot(**fields | {name: [Aside(*row) for row in fields[name]] for name in ("held", "withdrawn")})
    except FileNotFoundError:
        raise BadCallError(f"there is no snapshot {number}") from None
    except (ValueError, TypeError, KeyError) as error:
        advice = f"`wordspot rollback {number - 1}` goes back to the one before"
        raise BadIndexError(f"the index is damaged: {_name(number)} is not a snapshot; {advice}") from error


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knows books by their places alone."""
    asides = {name: [[*row, first_id((row[0], row[1])), ""] for row in fields[name]] for name in ("held", "withdrawn")}
    return fields | asides | {"purged": [first_id((row[0], row[1])) for row in fields["purged"]]}


class NewerFormatError(BadIndexError):
    """A later release wrote the index."""


def commit(
    store: Store, note: str, change: Callable[[Snapshot], Snapshot | None], first: Snapshot | None = None
) -> Snapshot:
    """Apply a change to the latest snapshot, or to `first` in a new index. A change may return None for none.

    A writer that loses the race applies its change again, to the winner's snapshot.
    """
    while True:
        base = (latest(store) or first) if first else require_latest(store)
        changed = change(base)
        if changed is None:
            return base
        if snapshot := try_commit(store, note, changed, base.number + 1):
            return snapshot


def try_commit(store: Store, note: str, snapshot: Snapshot, number: int) -> Snapshot | None:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    snapshot = replace(snapshot, note=note, number=number, time=now, writer=uuid.uuid4().hex, format=FORMAT)
    return snapshot if store.create(_name(number), json.dumps(asdict(snapshot)).encode()) else None


def _name(number: int) -> str:
    return f"snapshots/{number:08}.json"
