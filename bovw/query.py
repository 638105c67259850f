"""What a search asks, and what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from bovw.arrays import Array, Box


@dataclass(frozen=True)
class Typed:
    text: str


@dataclass(frozen=True)
class Picture:
    """A grey image of a word, at any scale."""

    pixels: Array


@dataclass(frozen=True)
class Region:
    """A box on an indexed page. `page` counts from 0 within the shard."""

    shard: int
    page: int
    box: Box


Query = Typed | Picture | Region
CERTAIN = 50
"""The logarithm of the odds of a match that the reader has marked right."""


class Want(NamedTuple):
    """How many matches: the confident ones and `spare` more, but within `least` and `most`."""

    least: int = 0
    most: float = inf
    spare: int = 0
    right: Sequence[Region] = ()
    wrong: Sequence[Region] = ()
    """Matches that the reader has judged."""

    def count_for(self, confident: int) -> int:
        return int(min(self.most, max(self.least, confident + self.spare)))


@dataclass(frozen=True, slots=True)
class Match:
    """`parts` holds one box for each line that the match lies on. `score` estimates the chance that it is right."""

    shard: int
    page: int
    position: int
    """Orders the matches of a page."""
    parts: tuple[Box, ...]
    score: float
    reading: str

    @property
    def confident(self) -> bool:
        return self.score >= 0.5


@dataclass(frozen=True)
class Matches:
    """Best first. `complete` says that no confident match was left out."""

    found: list[Match]
    complete: bool
