"""Commit one ingest's changes, each on top of whatever other writers have committed meanwhile."""

from collections.abc import Callable
from dataclasses import replace

from bovw.errors import WordspotError
from storage.encoders import keep_encoder, shipped_encoder
from storage.index import snapshots
from storage.index.catalogue import Catalogue
from storage.index.changes import add_shard
from storage.index.shards import StoredShard
from storage.index.snapshots import Snapshot


class Writer:
    def __init__(self, catalogue: Catalogue, sources: dict[str, str]) -> None:
        self.catalogue, self.start, self.sources = catalogue, catalogue.snapshot, sources

    def begin(self, vocabulary: str) -> None:
        keep_encoder(self.catalogue.store, shipped_encoder(self.start.method))
        self.start = replace(self.start, vocabulary=vocabulary)

    def add(self, shard: StoredShard, opened: set[str]) -> None:
        def change(catalogue: Catalogue) -> Snapshot:
            if catalogue.snapshot.vocabulary != self.start.vocabulary:
                raise WordspotError("another run changed the index's vocabulary meanwhile; run this ingest again")
            if any(book.id in catalogue.snapshot.purged for book in shard.books):
                raise WordspotError("one of these books was purged meanwhile; run this ingest again")
            return add_shard(catalogue, shard, opened)

        self.commit(f"ingest {', '.join(book.name for book in shard.books)[:100]}", change)

    def commit(self, note: str, change: Callable[[Catalogue], Snapshot]) -> None:
        """Commit nothing if nothing changes. A new index does not begin for its sources alone."""

        def with_sources(base: Snapshot) -> Snapshot | None:
            for name in self.sources.keys() & base.sources.keys() - self.start.sources.keys():
                if base.sources[name] != self.sources[name]:
                    raise WordspotError(f"another run took the source name {name} meanwhile; run this ingest again")
            placed = replace(base, sources=base.sources | self.sources)
            self.catalogue = Catalogue(self.catalogue.store, placed, self.catalogue)
            changed = change(self.catalogue)
            return None if changed == (base if base.number else placed) else changed

        snapshot = snapshots.commit(self.catalogue.store, note, with_sources, self.start)
        self.catalogue = Catalogue(self.catalogue.store, snapshot, self.catalogue)
