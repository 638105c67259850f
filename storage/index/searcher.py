"""A snapshot, opened for searching."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache

import numpy as np

from bovw.arrays import Array
from bovw.method import load_method
from bovw.search.coordinator import Engine
from bovw.search.scope import BookOrder, Scope
from bovw.search.shard_client import LocalShards, ShardClient
from storage.encoders import read_encoder
from storage.index.bundles import Bundle
from storage.index.catalogue import BookEntry, Catalogue
from storage.index.store import Store

Placement = Callable[[Catalogue], ShardClient]
"""Puts a snapshot's shards somewhere else than in this process."""


@lru_cache(maxsize=2)
def open_engine(store: Store, method: str, encoder: str, vocabulary: str) -> Engine:
    """Two are kept, as searches of one snapshot may still run when the next is opened."""
    return load_method(method, read_encoder(store, encoder)).open(Bundle(store, f"vocabularies/{vocabulary}").arrays())


class Searcher:
    def __init__(self, catalogue: Catalogue, place: Placement | None = None) -> None:
        snapshot = catalogue.snapshot
        self.catalogue = catalogue
        self.engine = open_engine(catalogue.store, snapshot.method, snapshot.encoder, snapshot.vocabulary)
        if place:
            self.client = place(catalogue)
        else:
            self.client = LocalShards([self.engine.shard(shard.bundle.arrays()) for shard in catalogue.shards])

    def scope(self, books: Iterable[BookEntry]) -> Scope:
        allowed, words = dict[int, Array](), 0
        for entry in {(entry.shard, entry.row): entry for entry in books}.values():
            if entry.shard not in allowed:
                allowed[entry.shard] = np.zeros(len(self.catalogue.shards[entry.shard].books), bool)
            allowed[entry.shard][entry.row] = True
            words += entry.book.words
        return Scope(self.client, allowed, words, self._order)

    @cached_property
    def _order(self) -> BookOrder:
        books = self.catalogue.books
        first_books = np.cumsum([0, *(len(shard.books) for shard in self.catalogue.shards)])
        ranks = np.zeros(first_books[-1], np.int64)
        ranks[[first_books[entry.shard] + entry.row for entry in books]] = np.arange(len(books))
        return BookOrder(first_books, ranks, np.array([entry.book.words for entry in books], np.int64))
