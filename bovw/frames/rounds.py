"""One round of a search over all shards: poll them, cut the candidates at one depth, align, and rank."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array
from bovw.frames.model import Model
from bovw.frames.shard import Frames, Poll, Probe, TapeShard

_USUAL_LOOK_COST = 0.25
_MOST_READING_COST = 30


class Found(NamedTuple):
    """Matches, best first. `odds` is the logarithm of the odds that each is right."""

    shards: Array
    firsts: Array
    ends: Array
    odds: Array
    ranks: Array

    def take(self, rows: Array | slice) -> "Found":
        return Found(*(column[rows] for column in self))

    def ranked(self) -> "Found":
        """Ties go by book, then by page and position."""
        return self.take(np.lexsort((self.firsts, self.ranks, -self.odds)))

    def overlapping(self, shard: int, first: int, end: int) -> Array:
        shared = np.minimum(self.ends, end) - np.maximum(self.firsts, first)
        return np.asarray((self.shards == shard) & (2 * shared > np.minimum(self.ends - self.firsts, end - first)))

    @property
    def chances(self) -> Array:
        return np.asarray(1 / (1 + np.exp(np.minimum(-self.odds, 700))))

    @property
    def confident(self) -> int:
        return int((self.odds >= 0).sum())


class Plan(NamedTuple):
    """A probe, the polls that find its candidates, and how much its second opinion counts."""

    probe: Probe
    polls: list[Poll]
    length: int
    weight: float = 0.0


@dataclass(frozen=True)
class Rounds:
    """The shards, and the books of each that this search covers."""

    model: Model
    shards: Sequence[TapeShard]
    allowed: Sequence[Array]
    exhaustive: bool = False

    def run(self, plan: Plan, depth: int) -> tuple[Found, bool]:
        """Return the matches, and whether the confident ones end well within the depth."""
        (shards, firsts, ends), was_cut = self._candidates(plan.polls, depth)
        rows = [np.zeros((0, 6))]
        for number in np.unique(shards):
            aligned = self.shards[number].align(plan.probe, firsts[shards == number], ends[shards == number])
            rows.append(np.column_stack([np.full(len(aligned.firsts), number), *aligned]))
        table = np.vstack(rows)
        shards, firsts, ends, ranks = table[:, [0, 1, 2, 5]].T.astype(np.int64)
        odds = self.model.odds(_fused(plan, table[:, 3], table[:, 4]), plan.probe.typed, plan.length)
        found = Found(shards, firsts, ends, odds, ranks).ranked()
        return found, not was_cut or 2 * found.confident < depth

    def run_deep(self, plan: Plan, depth: int, enough: float) -> tuple[Found, bool]:
        """Go deeper until there are enough confident hits, or the deepest candidates yield no more."""
        while True:
            found, exhausted = self.run(plan, depth)
            if exhausted or found.confident > enough:
                return found, exhausted
            depth *= 3

    def frames(self, found: Found) -> list[Frames]:
        return [self.shards[shard].frames(first, end) for shard, first, end in zip(*found[:3], strict=True)]

    def pages(self, found: Found) -> Array:
        pages = np.zeros(len(found.shards), np.int64)
        for number in np.unique(found.shards):
            pages[found.shards == number] = self.shards[number].pages_of(found.firsts[found.shards == number])
        return pages

    def _candidates(self, polls: list[Poll], depth: int) -> tuple[Array, bool]:
        chosen, was_cut = [np.zeros((0, 5), np.int64)], False
        for poll in polls:
            rows = [chosen[0]]
            for number, (shard, books) in enumerate(zip(self.shards, self.allowed, strict=True)):
                if books.any():
                    places = shard.everywhere(books) if self.exhaustive else shard.vote(poll, depth, books)
                    rows.append(np.column_stack([np.full(len(places.votes), number), *places]))
            table = np.vstack(rows)
            was_cut |= len(table) >= depth
            chosen.append(table[np.lexsort((table[:, 1], table[:, 4], -table[:, 3]))[:depth]])
        return np.vstack(chosen).T[:3], was_cut


def _fused(plan: Plan, look_costs: Array, reading_costs: Array) -> Array:
    if not plan.probe.typed:
        return np.asarray(look_costs + plan.weight * np.minimum(reading_costs, _MOST_READING_COST))
    # A word broken over two lines has no look to compare.
    unlike = np.clip(np.nan_to_num(look_costs, nan=_USUAL_LOOK_COST), 0.15, 0.6)
    return np.asarray(reading_costs + plan.weight * (unlike - _USUAL_LOOK_COST))
