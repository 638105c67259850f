"""What the library answers."""

from dataclasses import dataclass
from typing import Any

from bovw.arrays import Box


@dataclass(frozen=True, slots=True)
class Hit:
    source: str
    book: str
    page: int
    """From 1, within the book."""
    file: str
    box: Box
    score: float
    """An estimate of the chance that the hit is right."""
    confident: bool
    guess: str
    """The encoder's likeliest reading. It may be wrong where the hit is right."""
    parts: tuple[Box, ...] = ()
    """One box for each line, where a hit spans several. `box` is the first in reading order."""

    def to_json(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in self.__slots__}
        return fields if self.parts else {name: value for name, value in fields.items() if name != "parts"}


@dataclass(frozen=True)
class Answer:
    hits: list[Hit]
    complete: bool
    """Whether every confident hit in the library is among `hits`."""
    ms: float
    snapshot: int

    def to_json(self) -> dict[str, Any]:
        hits = [hit.to_json() for hit in self.hits]
        return {"ms": round(self.ms, 2), "snapshot": self.snapshot, "complete": self.complete, "hits": hits}
