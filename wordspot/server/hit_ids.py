"""Ids of hits. In a book of snippets they are signed, so that only what a search found can be shown."""

import hmac

import regex

from bovw.arrays import Box
from bovw.errors import BadCallError, ForbiddenError
from wordspot.answers import Hit
from wordspot.view import LibraryView, VisibleBook, VisiblePage

_HIT_ID = regex.compile(r"([0-9a-f]{16})(?:\.([0-9]{1,6})){5}(?:\.(?P<signature>[0-9a-f]{20}))?")


def id_of(view: LibraryView, hit: Hit, box: Box) -> str:
    book, place = view.books[hit.book_id], ".".join(map(str, (hit.book_id, hit.page, *box)))
    return place if book.access == "open" else f"{place}.{_signature(view, book, place)}"


def resolve_id(view: LibraryView, hit_id: str) -> tuple[VisiblePage, Box]:
    found = _HIT_ID.fullmatch(hit_id)
    if not found:
        raise BadCallError("not the id of a hit")
    number, x, y, width, height = map(int, found.captures(2))
    page = view.page(found[1], number)
    signature = _signature(view, page.book, hit_id.rpartition(".")[0])
    if page.book.access != "open" and not hmac.compare_digest(found["signature"] or "", signature):
        raise ForbiddenError("this book shows only the snippets that a search finds; search again")
    return page, page.region((x, y, width, height)).box


def _signature(view: LibraryView, book: VisibleBook, place: str) -> str:
    """A shard's name is random, the same on every server of the index, and never shown to readers."""
    return hmac.new(view.snapshot.shards[book.entry.shard].encode(), place.encode(), "sha256").hexdigest()[:20]
