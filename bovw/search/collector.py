"""What to keep of the matches. How they are matched is no concern here."""

from math import inf
from typing import NamedTuple

from bovw.search.matches import Matches


class Collector(NamedTuple):
    """Keeps the confident matches and `spare` more, but no fewer than `least` and no more than `most`."""

    least: int = 0
    most: float = inf
    spare: int = 0

    @classmethod
    def best(cls, count: int) -> Collector:
        return cls(count, count)

    @classmethod
    def all_confident(cls, most: float = inf, spare: int = 0) -> Collector:
        return cls(0, most, spare)

    def collect(self, matches: Matches) -> Matches:
        return matches.first(int(min(self.most, max(self.least, matches.confident + self.spare))))
