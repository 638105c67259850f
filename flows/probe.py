"""Ask a library a fixed set of questions, to time it and to compile its loops before a reader waits for them."""

import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime

import numpy as np

from bovw.errors import BadCallError
from bovw.fleet import Fleet
from bovw.query import Picture, Query, Region, Typed, Want
from flows.settings import Settings
from flows.tracking import stage
from storage.catalogue import Catalogue
from storage.latency import Latency, record_latency

_PAGES, _MOST_SECONDS = 50, 5


def probe(catalogue: Catalogue, fleet: Fleet, pages: int = _PAGES) -> list[float]:
    """Search for the word in the middle of some pages, by example and typed. Return the times in ms."""
    times, scope = list[float](), catalogue.scope(catalogue.books, fleet)

    def ask(query: Query) -> str:
        with suppress(BadCallError):
            started = time.perf_counter()
            found = catalogue.engine.search(query, Want(20, 20), scope).found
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
def measure_latency(settings: Settings, catalogue: Catalogue, after: str) -> Latency | None:
    """Probe a snapshot, and add it to the history. A cluster fetches an object store's shards itself."""
    store, snapshot = catalogue.store, catalogue.snapshot
    if not snapshot.number:
        return None
    with ExitStack() as stack:
        if settings.cluster and not store.is_local:
            from flows.serving import shard_pool

            times = probe(catalogue, stack.enter_context(shard_pool(settings)).fleet(catalogue))
        else:
            times = probe(catalogue, catalogue.local_fleet)
    sizes = catalogue.words, len(catalogue.shards), catalogue.bytes, len(times)
    percentiles = np.percentile(times or [0], [50, 95, 99]).round(2).tolist()
    record_latency(store, latency := Latency(datetime.now(UTC), after, snapshot.number, *sizes, *percentiles))
    return latency
