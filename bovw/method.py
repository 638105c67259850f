"""What a method must offer to run through the flows, the storage and the server."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from bovw.arrays import Array, Arrays, Box
from bovw.errors import BadCallError
from bovw.query import Matches, Query
from bovw.vocabulary import Spread

METHODS = ("frames",)


class ShardArrays(NamedTuple):
    """A shard as its method built it. `ranks` places each of its books in the order of the whole library."""

    arrays: Arrays
    ranks: Array


class Searcher(Protocol):
    def search(self, query: Query, top: int | None, allowed: Sequence[Array]) -> Matches:
        """`allowed` says which books of each shard to search. With no `top`, find all confident matches."""


class Method(Protocol):
    """Arrays are named. A name with a slash is a column of a table, and `spans` is the table of words."""

    def extract(self, page: Array, boxes: Sequence[Box]) -> Arrays:
        """Describe one grey page, given the user's word boxes if there are any."""

    def fit(self, pages: Sequence[Arrays], words: int, spread: Spread) -> Arrays:
        """Train the vocabulary, from a sample of pages, for a library of about so many words."""

    def build(self, books: Sequence[Sequence[Arrays]], vocabulary: Arrays) -> Arrays:
        """Join the pages of some books into a shard with its postings."""

    def open(self, vocabulary: Arrays, shards: Sequence[ShardArrays]) -> Searcher: ...


def load_method(name: str, encoder_file: bytes) -> Method:
    if name == "frames":
        from bovw.frames.method import Frames

        return Frames(encoder_file)
    raise BadCallError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
