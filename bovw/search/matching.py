"""Match a plan in all shards: gather votes, cut the candidates at one depth, align, and rank."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, concatenate, take
from bovw.errors import BadCallError
from bovw.index.model import Model
from bovw.search.alignment import Aligned, Template, Windows
from bovw.search.calibration import Calibration, example_costs, typed_costs
from bovw.search.coordinator import best_candidates, gathered
from bovw.search.matches import Matches, Scored
from bovw.search.query import Region
from bovw.search.query_terms import QueryTerms, TermSource
from bovw.search.scope import Scope
from bovw.search.shard import Example, Frames, FrameShard
from bovw.search.shard_client import Call

_NONE = np.zeros(0, np.int64)
_NO_WINDOWS = Windows(_NONE, _NONE, _NONE, np.zeros(0, bool))
_NOTHING_ALIGNED = Aligned(np.zeros((0, 2), np.int64), _NONE, _NONE, np.zeros(0), np.zeros(0))


class Plan(NamedTuple):
    """A template, and the terms that find its candidates."""

    template: Template
    sources: list[TermSource]
    length: int
    """In letters if it is typed, else in frames."""
    weight: float = 0.0
    """Of the second opinion: the embeddings of a typed word's best hits, or an example's reading."""


class Mark(NamedTuple):
    """A word that the reader has pointed at."""

    shard: int
    example: Example

    def overlaps(self, matches: Matches) -> Array:
        (firsts, ends), span = matches.extents.T, self.example.span
        shared = np.minimum(ends, span.end) - np.maximum(firsts, span.first)
        shorter = np.minimum(ends - firsts, span.end - span.first)
        return np.asarray((matches.shards == self.shard) & (2 * shared > shorter))


@dataclass(frozen=True)
class Matcher:
    """It serves one search, and remembers its votes, as a query's second plan shares terms with its first."""

    model: Model
    scope: Scope
    exhaustive: bool = False
    _voted: dict[tuple[TermSource, int], tuple[Array, Windows]] = field(default_factory=dict, init=False)

    def within(self, scope: Scope) -> Matcher:
        return replace(self, scope=scope)

    def match(self, plan: Plan, depth: int) -> Scored:
        shards, windows, was_cut = self._windows(plan.sources, depth)
        answers = self.scope.ask_holders(
            shards, lambda rows: Call(FrameShard.align, plan.template, take(windows, rows))
        )
        shards, aligned = gathered(answers, _NOTHING_ALIGNED)
        if plan.template.typed:
            costs = typed_costs(aligned.text_costs, aligned.warp_costs, plan.weight)
        else:
            costs = example_costs(aligned.warp_costs, aligned.text_costs, plan.weight)
        odds = Calibration(*self.model.calibration[0 if plan.template.typed else 1]).odds(costs, plan.length)
        ranks = self.scope.order.ranks_of(shards, aligned.books)
        matches = Matches(shards, ranks, aligned.pages, aligned.spans[:, 0], aligned.spans, odds)
        return Scored(matches.ranked(), was_cut)

    def frames(self, matches: Matches) -> list[Frames]:
        return self.scope.ask_by_row(matches.shards, lambda rows: Call(FrameShard.frames, matches.extents[rows]))

    def mark(self, region: Region) -> Mark:
        if not (example := self.scope.ask_one(region.shard, Call(FrameShard.marked, region.page, region.box))):
            raise BadCallError("no text was found in that box")
        return Mark(region.shard, example)

    def _windows(self, sources: list[TermSource], depth: int) -> tuple[Array, Windows, bool]:
        """Return where to align, the shard of each window, and whether any candidates were left out."""
        if self.exhaustive:
            answers = self.scope.ask_all(lambda allowed: Call(FrameShard.whole_books, allowed))
            return *gathered(answers, _NO_WINDOWS), False
        if fresh := [source for source in sources if (source, depth) not in self._voted]:
            voted = self._vote([source.terms(depth, self.scope.words) for source in fresh], depth)
            self._voted.update(zip([(source, depth) for source in fresh], voted, strict=True))
        shards, windows = zip(*(self._voted[source, depth] for source in sources), strict=True)
        return np.concatenate(shards), concatenate(windows), max(map(len, shards)) == depth

    def _vote(self, queries: list[QueryTerms], depth: int) -> list[tuple[Array, Windows]]:
        answers, voted = self.scope.ask_all(lambda allowed: Call(FrameShard.vote, queries, depth, allowed)), []
        for number, query in enumerate(queries):
            shards, best = best_candidates({shard: own[number] for shard, own in answers.items()}, self.scope, depth)
            by_letters = np.full(len(shards), query.by_letters)
            voted.append(
                (shards, Windows(best.places - query.before, best.places + query.after, best.books, by_letters))
            )
        return voted
