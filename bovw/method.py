"""What a method must offer to run through the flows, the storage and the server."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple, Protocol

from bovw.arrays import Arrays, Named, Streamed
from bovw.errors import BadCallError
from bovw.index.vocabulary import ParallelMap
from bovw.layout.views import PageImage
from bovw.search.coordinator import Engine


class Kind(NamedTuple):
    """Where a method's class is, and what the flows must know before they load it."""

    place: str
    uses_encoder: bool
    fits_codes: bool
    """Whether its codes are fitted to the first pages that it saw, so that only rereading can renew them."""


METHODS = {
    "frames": Kind("default_method:FrameMethod", True, False),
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


class ShardPart(NamedTuple):
    arrays: Streamed
    misfit: float = 0.0
    """Grows as the shard's pages outgrow the vocabulary. One part of a shard may give it."""


class Method(Protocol):
    """Pages and shards are named arrays. `index.schema` says which of them every method has."""

    def extract(self, image: PageImage) -> Arrays: ...

    def page_of(self, shard: Arrays, number: int) -> Arrays:
        """Return a page of a shard, in a form that `fit` and `build` take."""

    def fit(self, pages: Sequence[Named], size: Size, spread: ParallelMap) -> Arrays:
        """Train the vocabulary, from a sample of pages, for a library of about this size."""

    def build(self, books: Sequence[Sequence[Named]], vocabulary: Arrays) -> Iterator[ShardPart]:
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
