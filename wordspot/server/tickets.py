"""Ids of hits. In a book of snippets they are signed, so that only what a search found can be shown."""

import hmac

import regex

from bovw.arrays import Box
from bovw.errors import BadCallError, ForbiddenError
from wordspot.answers import Hit
from wordspot.shelf import Leaf, Shelf, Volume

_TICKET = regex.compile(r"([0-9a-f]{16})(?:\.([0-9]{1,6})){5}(?:\.(?P<signature>[0-9a-f]{20}))?")


def ticket_for(shelf: Shelf, hit: Hit, box: Box) -> str:
    volume, place = shelf.volumes[hit.book_id], ".".join(map(str, (hit.book_id, hit.page, *box)))
    return place if volume.access == "open" else f"{place}.{_signature(shelf, volume, place)}"


def redeem(shelf: Shelf, ticket: str) -> tuple[Leaf, Box]:
    found = _TICKET.fullmatch(ticket)
    if not found:
        raise BadCallError("not the id of a hit")
    page, x, y, width, height = map(int, found.captures(2))
    leaf = shelf.leaf(found[1], page)
    signature = _signature(shelf, leaf.volume, ticket.rpartition(".")[0])
    if leaf.volume.access != "open" and not hmac.compare_digest(found["signature"] or "", signature):
        raise ForbiddenError("this book shows only the snippets that a search finds; search again")
    return leaf, leaf.region((x, y, width, height)).box


def _signature(shelf: Shelf, volume: Volume, place: str) -> str:
    """A shard's name is random, the same on every server of the index, and never shown to readers."""
    return hmac.new(shelf.snapshot.shards[volume.entry.shard].encode(), place.encode(), "sha256").hexdigest()[:20]
