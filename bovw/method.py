"""What a method must offer to run through the flows, the storage and the server."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from bovw.arrays import Array, Arrays, Box
from bovw.errors import BadCallError
from bovw.layout.views import View
from bovw.query import Matches, Query, Want
from bovw.vocabulary import Spread

METHODS = ("frames",)


class ShardArrays(NamedTuple):
    """A shard as its method built it. `ranks` places each of its books in the order of the whole library."""

    arrays: Arrays
    ranks: Array


class Searcher(Protocol):
    def search(self, query: Query, want: Want, allowed: Sequence[Array]) -> Matches:
        """`allowed` says which books of each shard to search."""


class Method(Protocol):
    """Arrays are named, and a name with a slash is a column of a table. The flows know a few of them.

    A page has `spans/first` with a row for each word, its `legibility` from 0 to 1, and the user's boxes as
    `boxes/x`, `y`, `w` and `h`, with their number in `box_counts`. A shard has these end to end, and its
    `misfit`, which grows as its pages outgrow the vocabulary.
    """

    def extract(self, page: View, boxes: Sequence[Box], pixel_aspect: float) -> Arrays:
        """Describe one grey page, given the user's word boxes if there are any."""

    def page_of(self, shard: Arrays, number: int) -> Arrays:
        """Return a page of a shard as `extract` gave it."""

    def fit(self, pages: Sequence[Arrays], words: int, spread: Spread) -> Arrays:
        """Train the vocabulary, from a sample of pages, for a library of about so many words."""

    def build(self, books: Sequence[Sequence[Arrays]], vocabulary: Arrays) -> Arrays:
        """Join the pages of some books into a shard with its postings."""

    def open(self, vocabulary: Arrays, shards: Sequence[ShardArrays]) -> Searcher: ...


def require_method(name: str) -> str:
    if name not in METHODS:
        raise BadCallError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    return name


def load_method(name: str, encoder_file: bytes) -> Method:
    require_method(name)
    from bovw.frames.method import Frames

    return Frames(encoder_file)
