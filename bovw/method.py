"""What a method must offer to run through the flows, the storage and the server."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple, Protocol

from bovw.arrays import Arrays, Named, Streamed
from bovw.errors import BadCallError
from bovw.fleet import Scope
from bovw.layout.views import Sheet
from bovw.query import Matches, Query, Want
from bovw.vocabulary import Spread


class Kind(NamedTuple):
    """Where a method's class is, and what the flows must know before they load it."""

    place: str
    uses_encoder: bool
    fits_codes: bool
    """Whether its codes are fitted to the first pages that it saw, so that only rereading can renew them."""


METHODS = {
    "frames": Kind("frames.method:Frames", True, False),
    "sift": Kind("published.sift:Sift", True, True),
    "hamming": Kind("published.hamming:Hamming", True, True),
    "dolf": Kind("published.dolf:Dolf", False, True),
    "surf": Kind("published.surf:Surf", False, True),
    "rootsift": Kind("published.surf:RootSift", False, True),
}
DEFAULT_METHOD = "frames"


class Size(NamedTuple):
    """Of a library. Methods that find no words count none."""

    words: int
    pages: int


class Engine(Protocol):
    """A method with one vocabulary."""

    def shard(self, arrays: Arrays) -> Any:
        """Return the object that answers `search`'s calls to one shard. Its answers depend on no other shard."""

    def search(self, query: Query, want: Want, scope: Scope) -> Matches: ...


class Method(Protocol):
    """Arrays are named, and a name with a slash is a column of a table. The flows know a few of them.

    A page has its `word_counts`, its `legibility` from 0 to 1, and the user's boxes as `boxes/x`, `y`, `w`
    and `h`, with their number in `box_counts`. A shard has these end to end, and its `misfit`, which grows as its
    pages outgrow the vocabulary.
    """

    def extract(self, sheet: Sheet) -> Arrays: ...

    def page_of(self, shard: Arrays, number: int) -> Arrays:
        """Return a page of a shard, in a form that `fit` and `build` take."""

    def fit(self, pages: Sequence[Named], size: Size, spread: Spread) -> Arrays:
        """Train the vocabulary, from a sample of pages, for a library of about this size."""

    def build(self, books: Sequence[Sequence[Named]], vocabulary: Arrays) -> Iterator[Streamed]:
        """Join the pages of some books into a shard with its postings, in parts that are written one by one."""

    def open(self, vocabulary: Arrays) -> Engine: ...


def require_method(name: str) -> str:
    if name not in METHODS:
        raise BadCallError(f"there is no method {name!r}; choose from {', '.join(METHODS)}")
    if name == "surf" and not find_spec("mahotas"):
        raise BadCallError("the method surf needs mahotas: install wordspot[surf], which takes a C++ compiler here")
    return name


def load_method(name: str, encoder_file: bytes) -> Method:
    module, _, kind = METHODS[require_method(name)].place.partition(":")
    method: Method = getattr(import_module(f"bovw.{module}"), kind)(encoder_file)
    return method
