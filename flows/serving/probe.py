"""Ask a library a fixed set of questions, to time it and to compile its loops before a reader waits for them."""

import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from bovw.errors import BadCallError
from bovw.search.collector import Collector
from bovw.search.coordinator import search
from bovw.search.query import Picture, Query, Region, Typed
from flows.runs.tracking import stage
from storage.index.catalogue import Catalogue
from storage.index.latency import Latency, record_latency
from storage.index.searcher import Searcher

_PAGES, _HITS, _MOST_SECONDS = 50, 20, 5
_MOST_DOWNLOADED_BYTES = 400_000_000


def probe(searcher: Searcher, pages: int = _PAGES) -> list[float]:
    """Search for the word in the middle of some pages, by example and typed. Return the times in ms."""
    catalogue = searcher.catalogue
    times, scope = list[float](), searcher.scope(catalogue.books)

    def ask(query: Query) -> str:
        with suppress(BadCallError):
            started = time.perf_counter()
            found = search(searcher.engine, query, scope, Collector.best(_HITS)).found
            times.append(1000 * (time.perf_counter() - started))
            return found[0].reading if found else ""
        return ""

    strokes = np.tile(np.repeat(np.array([255, 0, 255], np.uint8), 4), (24, 5))
    for query in (Typed("a*"), Picture(np.pad(strokes, 12, constant_values=255))):
        ask(query)
    books = [entry for entry in catalogue.books if entry.book.pages > entry.book.failed]
    for turn in range(-2, pages) if books else ():
        if turn == 0:
            times.clear()  # the first turns only load the code
        if sum(times) > 1000 * _MOST_SECONDS and turn > 0:
            break
        entry = books[turn * 7919 % len(books)]
        row = entry.book.first_page + (7 * turn + entry.book.pages // 2) % entry.book.pages
        page = catalogue.shards[entry.shard].pages[row]
        box = (page.width * 4 // 9, page.height * (8 + turn % 5) // 20, page.width // 9, page.height // 25)
        ask(Typed(ask(Region(entry.shard, row, box))))
    return times


@stage
def measure_latency(before: Catalogue, catalogue: Catalogue, after: str) -> Latency | None:
    """Probe a snapshot that has new shards, and add it to the history."""
    store, snapshot = catalogue.store, catalogue.snapshot
    if not (new := set(snapshot.shards) - set(before.snapshot.shards)):
        return None
    # Of an object store, only shards that are already here and a few new ones count. The record gives their size.
    shards, allowance = [], _MOST_DOWNLOADED_BYTES
    for shard in catalogue.shards:
        if shard.bundle.is_at_hand or (shard.name in new and (allowance := allowance - shard.bundle.size) >= 0):
            shards.append(shard.name)
    probed = Catalogue(store, replace(snapshot, shards=shards), catalogue)
    times = probe(Searcher(probed))
    sizes = probed.words, len(shards), probed.bytes, len(times)
    percentiles = np.percentile(times or [0], [50, 95, 99]).round(2).tolist()
    record_latency(store, latency := Latency(datetime.now(UTC), after, snapshot.number, *sizes, *percentiles))
    return latency
