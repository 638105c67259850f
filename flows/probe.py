"""Ask a library a fixed set of questions, to time it and to compile its loops before a reader waits for them."""

import time
from contextlib import suppress

import numpy as np

from bovw.errors import BadCallError
from bovw.query import Picture, Query, Region, Typed, Want
from storage.catalogue import Catalogue


def probe(catalogue: Catalogue, pages: int = 20) -> list[float]:
    """Search for the word in the middle of some pages, by example and typed. Return the times in ms."""
    times: list[float] = []

    def ask(query: Query) -> str:
        with suppress(BadCallError):
            started = time.perf_counter()
            found = catalogue.searcher.search(query, Want(20, 20), catalogue.live).found
            times.append(1000 * (time.perf_counter() - started))
            return found[0].reading if found else ""
        return ""

    strokes = np.tile(np.repeat(np.array([255, 0, 255], np.uint8), 4), (24, 5))
    for query in (Typed("a*"), Picture(np.pad(strokes, 12, constant_values=255))):
        ask(query)
    times.clear()
    books = [entry for entry in catalogue.books if entry.book.words]
    for turn in range(pages if books else 0):
        entry = books[turn * len(books) // pages]
        row = entry.book.first_page + (7 * turn + entry.book.pages // 2) % entry.book.pages
        page = catalogue.shards[entry.shard].pages[row]
        box = (page.width * 4 // 9, page.height * (8 + turn % 5) // 20, page.width // 9, page.height // 25)
        ask(Typed(ask(Region(entry.shard, row, box))))
    return times
