"""Commit one ingest's changes, each on top of whatever other writers have committed meanwhile."""

from collections.abc import Callable
from dataclasses import replace

from bovw.errors import WordspotError
from flows.jobs import BookJob
from storage import changes, snapshots
from storage.catalogue import Catalogue, StoredShard
from storage.encoders import keep_encoder, shipped_encoder
from storage.snapshots import Snapshot
from storage.tables import Row


class Writer:
    def __init__(self, catalogue: Catalogue, sources: dict[str, str]) -> None:
        self.catalogue, self.start, self._sources = catalogue, catalogue.snapshot, sources

    def begin(self, vocabulary: str) -> None:
        keep_encoder(self.catalogue.store, shipped_encoder(self.start.method))
        self.start = replace(self.start, vocabulary=vocabulary)

    def describe(self, table: list[Row], jobs: list[BookJob]) -> list[str]:
        strays: list[str] = []

        def change(catalogue: Catalogue) -> Snapshot | None:
            snapshot, strays[:] = changes.describe(catalogue, table, [(job.book.source, job.book.path) for job in jobs])
            return snapshot

        if table:
            self._commit("metadata", change)
        return strays

    def add(self, shard: StoredShard) -> None:
        def change(catalogue: Catalogue) -> Snapshot:
            if catalogue.snapshot.vocabulary != self.start.vocabulary:
                raise WordspotError("another run changed the index's vocabulary meanwhile; run this ingest again")
            if {entry[:2] for entry in catalogue.snapshot.purged} & {book.key for book in shard.books}:
                raise WordspotError("one of these books was purged meanwhile; run this ingest again")
            return changes.add_shard(catalogue, shard)

        self._commit(f"ingest {', '.join(book.name for book in shard.books)[:100]}", change)

    def note_sources(self) -> None:
        if not self._sources.items() <= self.catalogue.snapshot.sources.items():
            self._commit("a source moved", lambda catalogue: catalogue.snapshot)

    def _commit(self, note: str, change: Callable[[Catalogue], Snapshot | None]) -> None:
        def with_sources(base: Snapshot) -> Snapshot | None:
            self.catalogue = Catalogue(self.catalogue.store, base, self.catalogue)
            for name in self._sources.keys() & base.sources.keys() - self.start.sources.keys():
                if base.sources[name] != self._sources[name]:
                    raise WordspotError(f"another run took the source name {name} meanwhile; run this ingest again")
            changed = change(self.catalogue)
            return changed and replace(changed, sources=base.sources | self._sources)

        snapshot = snapshots.commit(self.catalogue.store, note, with_sources, self.start)
        self.catalogue = Catalogue(self.catalogue.store, snapshot, self.catalogue)
