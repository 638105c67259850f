"""What a search asks, and what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass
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


class Feedback(NamedTuple):
    """Hits that the reader has judged."""

    right: Sequence[Region] = ()
    wrong: Sequence[Region] = ()


@dataclass(frozen=True, slots=True)
class Result:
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
class Results:
    """Best first. `complete` says that no confident match was left out."""

    found: list[Result]
    complete: bool
