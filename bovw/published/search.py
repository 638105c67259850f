"""How the published methods match: shards vote, the best candidates of all are kept, and shards verify them."""

from abc import ABC, abstractmethod
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, Arrays, Box, take
from bovw.errors import BadCallError
from bovw.search.collector import Collector
from bovw.search.coordinator import PreparedQuery, best_candidates, gathered
from bovw.search.matches import Candidates, Matches, Scored
from bovw.search.query import Feedback, Picture, Query, Region, Result, Typed
from bovw.search.scope import Scope
from bovw.search.shard_client import Call

_TRIAL_DEPTH, _TRIAL_HITS = 20, 3
"""Each variant of a picture is tried at this depth, and judged by so many hits."""


class Verified(NamedTuple):
    scores: Array
    books: Array
    pages: Array
    boxes: Array
    """Rows of x, y, width and height."""


_NOTHING_VERIFIED = Verified(np.zeros(0), np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((0, 4), np.int64))


class Shard[Example](ABC):
    def __init__(self, arrays: Arrays) -> None:
        self.arrays, self.codebook = arrays, arrays["codebook"].astype(np.float32)

    @abstractmethod
    def marked(self, page: int, box: Box) -> Example | None:
        """Describe what lies in a box, from the index alone."""

    @abstractmethod
    def vote(self, example: Example, count: int, allowed: Array) -> Candidates: ...

    @abstractmethod
    def verify(self, example: Example, candidates: Candidates) -> Verified: ...

    def best(self, votes: Array, places: Array, pages: Array, count: int, allowed: Array) -> Candidates:
        """Ties go to the earlier place."""
        books = self._books_of(pages)
        voted = take(Candidates(places, votes.astype(float), books), allowed[books] & (votes > 0))
        if len(voted.votes) > count:
            voted = take(voted, voted.votes >= np.partition(voted.votes, -count)[-count])
        return take(voted, np.lexsort((voted.places, -voted.votes))[:count])

    def verified(self, scores: Array, pages: Array, boxes: Array) -> Verified:
        return Verified(
            scores.astype(float), self._books_of(pages), pages, boxes.reshape(-1, 4).clip(0).astype(np.int64)
        )

    def _books_of(self, pages: Array) -> Array:
        return np.searchsorted(self.arrays["book_starts"], pages, side="right") - 1


class Engine[Example](ABC):
    name: str
    shard_type: type[Shard[Example]]
    depth: int
    """Candidates to verify, unless `top` asks for more."""
    candidates_a_hit = 1
    even_score: float
    """At which a match is as likely right as wrong."""
    score_scale: float
    """The difference of score that changes the odds by a factor e."""

    def shard(self, arrays: Arrays) -> Shard[Example]:
        return self.shard_type(arrays)

    @abstractmethod
    def variants_of(self, picture: Array) -> list[Example]: ...

    def first_depth(self, collector: Collector) -> int:
        return max(self.depth, self.candidates_a_hit * collector.least)

    def prepare(self, query: Query, feedback: Feedback, scope: Scope, depth: int) -> PreparedQuery:
        matchers = [cache(partial(self._match, scope, example)) for example in self._examples(query, scope)]
        best = matchers[0]
        if len(matchers) > 1:
            best = max(matchers, key=lambda match: match(_TRIAL_DEPTH).matches.odds[:_TRIAL_HITS].sum())

        def by_feedback(matches: Matches) -> Matches:
            return matches.judged(*([_inside(matches, region) for region in regions] for regions in feedback))

        return PreparedQuery(best, by_feedback, _describe)

    def _examples(self, query: Query, scope: Scope) -> list[Example]:
        if isinstance(query, Typed):
            raise BadCallError(
                f"the method {self.name} finds only what it is shown: give an image or a box, or for typed "
                "queries run `wordspot reindex --method frames`"
            )
        if isinstance(query, Picture):
            if not (variants := self.variants_of(query.pixels)):
                raise BadCallError("nothing to search for was found in the image")
            return variants
        example = scope.ask_one(query.shard, Call(self.shard_type.marked, query.page, query.box))
        if example is None:
            raise BadCallError("nothing to search for was found in that box")
        return [example]

    def _match(self, scope: Scope, example: Example, depth: int) -> Scored:
        votes = scope.ask_all(lambda allowed: Call(self.shard_type.vote, example, depth, allowed))
        holders, best = best_candidates(votes, scope, depth)
        answers = scope.ask_holders(holders, lambda rows: Call(self.shard_type.verify, example, take(best, rows)))
        shards, (scores, books, pages, boxes) = gathered(answers, _NOTHING_VERIFIED)
        x, y, _, _ = boxes.T
        odds = (scores - self.even_score) / self.score_scale
        matches = Matches(shards, scope.order.ranks_of(shards, books), pages, pages << 32 | y << 16 | x, boxes, odds)
        return Scored(matches.ranked(), len(holders) == depth)


def _inside(matches: Matches, region: Region) -> Array:
    (x, y, width, height), (left, top, across, down) = matches.extents.T, region.box
    middle_x, middle_y = x + width / 2 - left, y + height / 2 - top
    in_box = (middle_x >= 0) & (middle_x <= across) & (middle_y >= 0) & (middle_y <= down)
    return np.asarray(in_box & (matches.shards == region.shard) & (matches.pages == region.page))


def _describe(matches: Matches) -> list[Result]:
    columns = (matches.shards, matches.pages, matches.positions, matches.extents, matches.chances)
    return [
        Result(shard, page, position, ((x, y, w, h),), chance, "")
        for shard, page, position, (x, y, w, h), chance in zip(*(column.tolist() for column in columns), strict=True)
    ]
