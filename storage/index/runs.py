"""How the last ingests and reindexes ended: one small file for each, which its run writes again as it goes."""

import json
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta

from storage.index.store import Store

KINDS = ("ingest", "reindex")
RUNNING, DONE, PARTIAL, FAILED = "running", "done", "partial", "failed"
HEARTBEAT_SECONDS = 10
CAUSES = {
    "source": "a source was missing, empty or out of reach",
    "pages": "some pages could not be read",
    "held": "a shorter replacement of a book is held",
    "held_back": "new books are held back, as a restricting row matches no book",
    "settings": "a setting or a table was wrong",
    "storage": "a disk or an object store failed",
    "index": "the index is damaged",
    "stopped": "it was killed or stopped",
    "error": "it ended in an error",
}
"""In words that name no book and no path, so that the server may show them."""
_SILENCE = timedelta(seconds=6 * HEARTBEAT_SECONDS)
_KEPT = 30


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Run:
    kind: str
    result: str = RUNNING
    causes: list[str] = field(default_factory=list)
    message: str = ""
    """The cause in full, for the operator."""
    sources: list[str] = field(default_factory=list)
    """The names of those that failed."""
    started: str = field(default_factory=_now)
    time: str = ""
    """When it ended, or was last alive."""


def new_run_name(kind: str) -> str:
    return f"{kind}-{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:8]}.json"


def keep_run(store: Store, name: str, run: Run) -> None:
    store.write(f"runs/{name}", json.dumps(asdict(replace(run, time=_now()))).encode(), durable=False)


def forget_old_runs(store: Store, kind: str) -> None:
    if old := _names(store, kind)[:-_KEPT]:
        store.delete([f"runs/{name}" for name in old])


def recent_runs(store: Store, kind: str) -> Iterator[Run]:
    """Yield them latest first. One that has fallen silent was killed."""
    for name in reversed(_names(store, kind)):
        with suppress(FileNotFoundError, ValueError):
            run = Run(**json.loads(store.read(f"runs/{name}")))
            is_dead = run.result == RUNNING and datetime.now(UTC) - datetime.fromisoformat(run.time) > _SILENCE
            yield replace(run, result=FAILED, causes=["stopped"], message=CAUSES["stopped"]) if is_dead else run


def last_run(store: Store, kind: str, ended: bool = True) -> Run | None:
    """With `ended`, pass over any that still runs."""
    return next((run for run in recent_runs(store, kind) if run.result != RUNNING or not ended), None)


def _names(store: Store, kind: str) -> list[str]:
    return [name for name in store.names("runs") if name.startswith(kind) and name.endswith(".json")]
