"""Prepare queries for the method `frames`."""

import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import regex

from bovw.arrays import Arrays, concatenate
from bovw.index.model import Model
from bovw.search.bursts import with_bursts
from bovw.search.collector import Collector
from bovw.search.coordinator import PreparedQuery, deepen
from bovw.search.feedback import with_feedback
from bovw.search.matches import Matches, Scored
from bovw.search.matching import Matcher
from bovw.search.planning import Planner, Tuning
from bovw.search.query import Feedback, Query, Result, Typed
from bovw.search.scope import Scope
from bovw.search.shard import FrameShard
from bovw.search.shard_client import Call

_WORDS_ON_A_PAGE = regex.compile(r"[^+]*[\w*][^+]*")


@dataclass(frozen=True)
class FrameEngine:
    model: Model
    tuning: Tuning = field(default_factory=Tuning)

    def shard(self, arrays: Arrays) -> FrameShard:
        return FrameShard(arrays, self.model)

    def first_depth(self, collector: Collector) -> int:
        usual = int(min(self.tuning.candidates_a_hit * collector.most, self.tuning.depth))
        return max(self.tuning.least_depth, collector.least, usual)

    def prepare(self, query: Query, feedback: Feedback, scope: Scope, depth: int) -> PreparedQuery:
        matcher, describe = Matcher(self.model, scope, self.tuning.exhaustive), partial(_describe, scope)
        right, wrong = ([matcher.mark(region) for region in regions] for regions in feedback)

        def by_feedback(matches: Matches) -> Matches:
            return with_feedback(matcher, matches, right, wrong)

        if isinstance(query, Typed) and len(words := _WORDS_ON_A_PAGE.findall(query.text)) > 1:
            return PreparedQuery(lambda _: Scored(self._on_one_page(matcher, words), False), by_feedback, describe)
        plan = Planner(matcher, self.tuning, depth, [mark.example.frames for mark in right]).plan(query)
        return PreparedQuery(
            partial(matcher.match, plan), lambda found: by_feedback(_by_bursts(scope, found)), describe
        )

    def _on_one_page(self, matcher: Matcher, words: list[str]) -> Matches:
        """Keep the confident hits on pages that hold every word. A page is as good as its weakest word."""
        by_word, pages, best_on_page, depth = [], [], [], self.tuning.depth
        # Long words are mostly rare, and leave few books in which to look for the common ones.
        for word in sorted(words, key=len, reverse=True):
            plan = Planner(matcher, self.tuning, depth).plan(Typed(word))
            matches = _by_bursts(matcher.scope, deepen(partial(matcher.match, plan), depth, math.inf)[0])
            matches = matches.first(matches.confident)
            own_pages = list(zip(matches.shards.tolist(), matches.pages.tolist(), strict=True))
            by_word.append(matches)
            pages += own_pages
            best_on_page.append(dict(zip(own_pages[::-1], matches.odds[::-1].tolist(), strict=True)))
            matcher = matcher.within(matcher.scope.within(matches.ranks))
        matches = concatenate(by_word)
        weakest = [min(best.get(page, -1) for best in best_on_page) for page in pages]
        matches = matches._replace(odds=np.minimum(matches.odds, weakest))
        return matches.ranked().first(matches.confident)


def _by_bursts(scope: Scope, matches: Matches) -> Matches:
    shares = scope.order.words[matches.ranks] / max(scope.words, 1)
    odds = with_bursts(matches.odds, matches.ranks, shares)
    return matches if odds is matches.odds else matches._replace(odds=odds).ranked()


def _describe(scope: Scope, matches: Matches) -> list[Result]:
    described = scope.ask_by_row(matches.shards, lambda rows: Call(FrameShard.describe, matches.extents[rows]))
    columns = (column.tolist() for column in (matches.shards, matches.pages, matches.positions, matches.chances))
    return [
        Result(shard, page, position, parts, chance, reading)
        for shard, page, position, chance, (parts, reading) in zip(*columns, described, strict=True)
    ]
