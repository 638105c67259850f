"""The coordinator of a search. It gives one answer however the books lie in shards."""

from dataclasses import replace

import numpy as np
import regex

from bovw.arrays import Arrays
from bovw.fleet import Scope
from bovw.frames.feedback import rejudge
from bovw.frames.model import Model
from bovw.frames.planning import Planner, Tuning, mark_of
from bovw.frames.rounds import Found, Rounds, joined
from bovw.frames.shard import TapeShard
from bovw.query import Match, Matches, Query, Typed, Want

_WORDS_ON_A_PAGE = regex.compile(r"[^+]*[\w*][^+]*")


class TapeEngine:
    def __init__(self, model: Model) -> None:
        self.model, self.tuning = model, Tuning()

    def shard(self, arrays: Arrays) -> TapeShard:
        return TapeShard(arrays, self.model)

    def search(self, query: Query, want: Want, scope: Scope) -> Matches:
        rounds, tuning = Rounds(self.model, scope, self.tuning.exhaustive), self.tuning
        depth = max(tuning.least_depth, want.least, int(min(3 * want.most, tuning.depth)))
        right, wrong = ([mark_of(rounds, region) for region in marks] for marks in (want.right, want.wrong))
        if isinstance(query, Typed) and len(words := _WORDS_ON_A_PAGE.findall(query.text)) > 1:
            found, exhausted = self._on_one_page(rounds, words), True
        else:
            plan = Planner(rounds, tuning, depth, [mark.frames for mark in right]).plan(query)
            found, exhausted = rounds.run_deep(plan, depth, want.most)
        if right or wrong:
            found = rejudge(rounds, found, right, wrong)
        count = want.count_for(found.confident)
        return Matches(_describe(scope, found.take(slice(count))), exhausted and found.confident <= count)

    def _on_one_page(self, rounds: Rounds, words: list[str]) -> Found:
        """Keep the confident hits on pages that hold every word. A page is as good as its weakest word."""
        results, pages, bests, depth = [], [], [], self.tuning.depth
        # Long words are mostly rare, and leave few books in which to look for the common ones.
        for word in sorted(words, key=len, reverse=True):
            found = rounds.run_deep(Planner(rounds, self.tuning, depth).plan(Typed(word)), depth, np.inf)[0]
            results.append(found := found.take(slice(found.confident)))
            pages += (keys := list(zip(found.shards.tolist(), found.pages.tolist(), strict=True)))
            bests.append(dict(zip(keys[::-1], found.odds[::-1].tolist(), strict=True)))
            rounds = replace(rounds, scope=rounds.scope.within(found.ranks))
        found = joined(results)
        found = found._replace(
            odds=np.minimum(found.odds, [min(best.get(page, -1) for best in bests) for page in pages])
        )
        return found.ranked().take(slice(found.confident))


def _describe(scope: Scope, found: Found) -> list[Match]:
    described = scope.ask_in_order("describe", found.shards, found.spans)
    columns = (column.tolist() for column in (found.shards, found.pages, found.firsts, found.chances))
    return [
        Match(shard, page, first, parts, chance, text)
        for shard, page, first, chance, (parts, text) in zip(*columns, described, strict=True)
    ]
