"""One round of a search over all shards: poll them, cut the candidates at one depth, align, and rank."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array
from bovw.fleet import Scope, stacked
from bovw.frames.bursts import with_bursts
from bovw.frames.model import Model
from bovw.frames.polls import Poll
from bovw.frames.shard import Frames, Probe

_USUAL_LOOK_COST = 0.12
_MOST_READING_COST = 30


class Found(NamedTuple):
    """Matches, best first. `odds` is the logarithm of the odds that each is right."""

    shards: Array
    firsts: Array
    ends: Array
    odds: Array
    ranks: Array
    pages: Array

    def take(self, rows: Array | slice) -> Found:
        return Found(*[column[rows] for column in self])

    def ranked(self) -> Found:
        """Ties go by book, then by page and position."""
        return self.take(np.lexsort((self.firsts, self.ranks, -self.odds)))

    def overlapping(self, shard: int, first: int, end: int) -> Array:
        shared = np.minimum(self.ends, end) - np.maximum(self.firsts, first)
        return np.asarray((self.shards == shard) & (2 * shared > np.minimum(self.ends - self.firsts, end - first)))

    @property
    def spans(self) -> Array:
        return np.array([self.firsts, self.ends]).T

    @property
    def chances(self) -> Array:
        return np.asarray(1 / (1 + np.exp(np.minimum(-self.odds, 700))))

    @property
    def confident(self) -> int:
        return int(np.count_nonzero(self.odds >= 0))


def joined(parts: list[Found]) -> Found:
    return Found(*map(np.concatenate, zip(*parts, strict=True)))


class Plan(NamedTuple):
    """A probe, the polls that find its candidates, and how much its second opinion counts."""

    probe: Probe
    polls: list[Poll]
    length: int
    weight: float = 0.0


@dataclass(frozen=True)
class Rounds:
    model: Model
    scope: Scope
    exhaustive: bool = False
    _polled: dict[tuple[Poll, int], tuple[Array, Array]] = field(default_factory=dict, init=False)

    def run(self, plan: Plan, depth: int) -> tuple[Found, bool]:
        """Return the matches, and whether the confident ones end well within the depth."""
        shards, spans, was_cut = self._candidates(plan.polls, depth)
        shards, table = stacked(self.scope.ask_by_row("align", shards, spans, plan.probe), 6)
        firsts, ends, books, pages = table[:, :4].T.astype(np.int64)
        odds = self.model.odds(_fused(plan, table[:, 4], table[:, 5]), plan.probe.typed, plan.length)
        found = Found(shards, firsts, ends, odds, self.scope.ranks_of(shards, books), pages).ranked()
        return found, not was_cut or 2 * found.confident < depth

    def run_deep(self, plan: Plan, depth: int, enough: float) -> tuple[Found, bool]:
        """Go deeper until there are enough confident hits, or the deepest candidates yield no more."""
        while True:
            found, exhausted = self.run(plan, depth)
            if exhausted or found.confident > enough:
                return self._by_bursts(found), exhausted
            depth *= 3

    def frames(self, found: Found) -> list[Frames]:
        return self.scope.ask_in_order("frames", found.shards, found.spans)

    def _by_bursts(self, found: Found) -> Found:
        shares = self.scope.book_words[found.ranks] / max(self.scope.words, 1)
        return found._replace(odds=with_bursts(found.odds, found.ranks, shares)).ranked()

    def _candidates(self, polls: list[Poll], depth: int) -> tuple[Array, Array, bool]:
        if self.exhaustive:
            return *stacked(self.scope.ask_all("everywhere"), 4), False
        fresh = [poll for poll in polls if (poll, depth) not in self._polled]
        orders = [poll.order(depth, self.scope.words) for poll in fresh]
        answers = self.scope.ask_all("vote", orders, depth) if fresh else {}
        for number, (poll, order) in enumerate(zip(fresh, orders, strict=True)):
            shards, table = stacked({shard: tables[number] for shard, tables in answers.items()}, 3)
            if len(table) > 2 * depth:
                enough = np.flatnonzero(table[:, 1] >= np.partition(table[:, 1], -depth)[-depth])
                shards, table = shards[enough], table[enough]
            best = np.lexsort((table[:, 0], self.scope.ranks_of(shards, table[:, 2]), -table[:, 1]))[:depth]
            candidates = table[best].take((0, 0, 2, 2), axis=1) + np.array([-order.before, order.after, 0, 0])
            candidates[:, 3] = order.by_letters
            self._polled[poll, depth] = shards[best], candidates
        each, spans = zip(*(self._polled[poll, depth] for poll in polls), strict=True)
        return np.concatenate(each), np.concatenate(spans), max(map(len, each)) == depth


def _fused(plan: Plan, look_costs: Array, reading_costs: Array) -> Array:
    if not plan.probe.typed:
        return np.asarray(look_costs + plan.weight * np.minimum(reading_costs, _MOST_READING_COST))
    # A word broken over two lines has no look to compare.
    unlike = np.where(np.isnan(look_costs), _USUAL_LOOK_COST, np.minimum(look_costs, 0.6))
    return np.asarray(reading_costs + plan.weight * (unlike - _USUAL_LOOK_COST))
