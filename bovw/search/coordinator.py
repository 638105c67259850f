"""The course of a search, for every method. It gives one answer however the books lie in shards."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from bovw.arrays import Array, Arrays, concatenate, take
from bovw.search.collector import Collector
from bovw.search.matches import NO_CANDIDATES, Candidates, Matches, Scored
from bovw.search.query import Feedback, Query, Result, Results
from bovw.search.scope import Scope

_DEEPER = 3
"""Each pass takes this many times the candidates of the last."""


class PreparedQuery(NamedTuple):
    """What a method makes of a query, once for all shards."""

    match: Callable[[int], Scored]
    """Takes the depth: how many candidates to score."""
    rescore: Callable[[Matches], Matches]
    """For what depends on the other matches, or on the reader's feedback."""
    describe: Callable[[Matches], list[Result]]


class Engine(Protocol):
    """A method with one vocabulary."""

    def shard(self, arrays: Arrays) -> object:
        """Return the object that answers this engine's calls to one shard. Its answers depend on no other shard."""

    def first_depth(self, collector: Collector) -> int: ...

    def prepare(self, query: Query, feedback: Feedback, scope: Scope, depth: int) -> PreparedQuery: ...


def search(
    engine: Engine, query: Query, scope: Scope, collector: Collector, feedback: Feedback | None = None
) -> Results:
    depth = engine.first_depth(collector)
    prepared = engine.prepare(query, feedback or Feedback(), scope, depth)
    matches, is_exhausted = deepen(prepared.match, depth, collector.most)
    matches = prepared.rescore(matches)
    kept = collector.collect(matches)
    return Results(prepared.describe(kept), complete=is_exhausted and kept.confident == matches.confident)


def deepen(match: Callable[[int], Scored], depth: int, enough: float) -> tuple[Matches, bool]:
    """Go deeper until there are enough confident matches. Also say whether deeper candidates would yield no more."""
    while True:
        matches, was_cut = match(depth)
        is_exhausted = not was_cut or 2 * matches.confident < depth
        if is_exhausted or matches.confident > enough:
            return matches, is_exhausted
        depth *= _DEEPER


def best_candidates(answers: Mapping[int, Candidates], scope: Scope, depth: int) -> tuple[Array, Candidates]:
    """Cut the candidates of all shards at one depth. Return the shard of each, and the candidates."""
    shards, candidates = gathered(answers, NO_CANDIDATES)
    if len(shards) > 2 * depth:  # a partition costs less than sorting them all
        enough = np.flatnonzero(candidates.votes >= np.partition(candidates.votes, -depth)[-depth])
        shards, candidates = shards[enough], take(candidates, enough)
    ranks = scope.order.ranks_of(shards, candidates.books)
    best = np.lexsort((candidates.places, ranks, -candidates.votes))[:depth]
    return shards[best], take(candidates, best)


def gathered[Table: tuple[Array, ...]](tables: Mapping[int, Table], empty: Table) -> tuple[Array, Table]:
    """Join the shards' tables, and say which shard each row came from."""
    shards = np.array(list(tables), np.int64).repeat([len(table[0]) for table in tables.values()])
    return shards, concatenate([*tables.values()] or [empty])
