"""The operator's half of `Library`: all that writes to an index, or reports on it."""

import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bovw.errors import BadCallError
from flows.runs.reports import Forecast, Report
from flows.settings import PATHS, Progress, Settings, no_progress
from storage.annotations.metadata import BookRow, read_metadata_table, require_access
from storage.books import name_of
from storage.encoders import encoder_hash, shipped_encoder
from storage.index import changes, snapshots, upkeep
from storage.index.catalogue import Catalogue
from storage.index.health import inheritances, reasons_to_reindex, searchability
from storage.index.latency import Latency, latency_history
from storage.index.runs import KINDS, RUNNING, last_run
from storage.index.snapshots import Snapshot
from storage.index.store import Store
from storage.locations import absolute, absolute_source

PathLike = str | os.PathLike[str]


class Admin:
    """Flows are imported where they are called, so that a search never waits for Dask."""

    def __init__(self, index: PathLike) -> None:
        self.store = Store(absolute(index))

    def refresh(self) -> None:
        """Take up the latest snapshot."""

    def settings(self, *sources: PathLike, **options: Any) -> Settings:
        """`options` are the fields of `flows.settings.Settings`."""
        options |= {name: absolute(options[name]) for name in PATHS if options.get(name)}
        return Settings(self.store.location, tuple(absolute_source(os.fspath(source)) for source in sources), **options)

    def ingest(self, *sources: PathLike, progress: Progress = no_progress, **options: Any) -> Report:
        """Index the new and changed books. A script must call this under `if __name__ == "__main__":`."""
        from flows.ingest.flow import ingest

        report = ingest(self.settings(*sources, **options), progress)
        self.refresh()
        return report

    def forecast(self, *sources: PathLike, **options: Any) -> Forecast:
        """Say what `ingest` would do, and what it would take."""
        from flows.ingest.forecast import forecast

        return forecast(self.settings(*sources, **options))

    def reindex(self, reread: bool = False, progress: Progress = no_progress, **options: Any) -> Report:
        from flows.reindex import reindex

        report = reindex(self.settings(**options), reread, progress)
        self.refresh()
        return report

    def describe(self, table: PathLike | None, default_access: str | None = None) -> list[str]:
        """Set books' metadata from a table. Return a message for each row that names no book."""
        rows, strays = read_metadata_table(Path(table)) if table else [], list[BookRow]()
        require_access(default_access)

        def change(catalogue: Catalogue) -> Snapshot | None:
            snapshot, strays[:] = changes.apply_table(catalogue, rows, default_access)
            return None if snapshot == catalogue.snapshot else snapshot

        self._change("metadata", change)
        return [row.complaint for row in strays]

    def remove(self, book: str, source: str | None = None, purge: bool = False) -> Snapshot:
        if not purge:
            return self._change(f"remove {book}", lambda catalogue: changes.remove(catalogue, book, source))
        from flows.purge import purge as erase

        snapshot = erase(self.store, book, source)
        self.refresh()
        return snapshot

    def restore(self, book: str, source: str | None = None) -> Snapshot:
        return self._change(f"restore {book}", lambda catalogue: changes.restore(catalogue, book, source))

    def accept(self, book: str, source: str | None = None) -> Snapshot:
        return self._change(f"accept {book}", lambda catalogue: changes.accept(catalogue, book, source))

    def history(self) -> list[Snapshot]:
        return list(upkeep.history(self.store))

    def latency(self) -> list[Latency]:
        """Return the probe that followed each ingest and reindex, oldest first."""
        snapshots.require_latest(self.store)
        return latency_history(self.store)

    def rollback(self, number: int) -> Snapshot:
        snapshot = upkeep.rollback(self.store, number)
        self.refresh()
        return snapshot

    def verify(self) -> list[upkeep.Damage]:
        return upkeep.verify(self.store, snapshots.require_latest(self.store))

    def repair(self) -> Snapshot:
        snapshot = upkeep.repair(self.store)
        self.refresh()
        return snapshot

    def gc(self, keep_days: float = upkeep.KEEP_DAYS, dry_run: bool = False) -> tuple[int, int]:
        """Return how many files and bytes were deleted."""
        if keep_days < 0:
            raise BadCallError("the days to keep can't be negative")
        return upkeep.collect(self.store, keep_days, dry_run)

    def status(self, by_book: bool = False) -> dict[str, Any]:
        catalogue = Catalogue(self.store, snapshots.require_latest(self.store))
        snapshot, books = catalogue.snapshot, [entry.book for entry in catalogue.books]
        return {
            "snapshot": snapshot.number,
            "time": snapshot.time,
            "method": snapshot.method,
            "books": sum(bool(book.readable) for book in books),
            "pages": sum(book.readable for book in books),
            "words": catalogue.words,
            "shards": len(catalogue.shards),
            "bytes": catalogue.bytes,
            "failed": [page for entry in catalogue.books for page in catalogue.shards[entry.shard].failures(entry.row)],
            "held": [catalogue.name_of(entry.id) for entry in snapshot.held],
            "removed": [name_of(*entry.key) for entry in snapshot.withdrawn],
            "copies": [
                {"source": copy.source, "book": name_of(*copy.key), "copy_of": catalogue.name_of(copy.book)}
                for copy in catalogue.live_copies()
            ],
            "inherited": inheritances(catalogue),
            "default_access": catalogue.register.default_access,
            "last_runs": {kind: asdict(run) for kind in KINDS if (run := last_run(self.store, kind))},
            "running": [
                kind for kind in KINDS if (run := last_run(self.store, kind, ended=False)) and run.result == RUNNING
            ],
            "newer_encoder": snapshot.encoder != encoder_hash(shipped_encoder(snapshot.method)),
            "reindex_due": reasons_to_reindex(catalogue),
        } | ({"by_book": [searchability(catalogue, entry) for entry in catalogue.books]} if by_book else {})

    def _change(self, note: str, change: Callable[[Catalogue], Snapshot | None]) -> Snapshot:
        snapshot = snapshots.commit(self.store, note, lambda base: change(Catalogue(self.store, base)))
        self.refresh()
        return snapshot
