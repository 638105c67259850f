"""Take the checksums of books' files on the workers, each file once."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from bovw.errors import UnreadableError
from flows.cluster.connection import Workers
from flows.cluster.guard import guarded_map
from flows.cluster.outages import reaching
from storage.books import Page
from storage.sources.checksums import file_checksum

LARGE_FILE_BYTES = 32 << 20
_SLOWEST_BYTES_A_SECOND = 2_000_000
type Located = tuple[str, Page]
"""A source's location, and a page in it."""


def checksums_of(workers: Workers, run: str, pages: Sequence[Located], seconds: float) -> Callable[[str, Page], Page]:
    """Return a function that gives those pages, and others in the same files, their checksums."""
    files = {(location, page.file, page.member): (location, page) for location, page in pages if not page.checksum}
    found = {}
    if files:
        seconds += max(page.size for _, page in pages) / _SLOWEST_BYTES_A_SECOND
        for (location, page), checksum in guarded_map(workers(), partial(_checksum, run), [*files.values()], seconds):
            found[location, page.file, page.member] = checksum if isinstance(checksum, str) else ""
    return lambda location, page: replace(
        page, checksum=page.checksum or found.get((location, page.file, page.member), "")
    )


def _checksum(run: str, located: Located) -> str:
    try:
        with reaching(run, located[0]):
            return file_checksum(*located)
    except UnreadableError:
        return ""  # reading the page will say why
