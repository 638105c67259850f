"""The coordinator of a search. It gives one answer however the books lie in shards."""

from collections.abc import Sequence

import numpy as np
import regex

from bovw.arrays import Array
from bovw.frames.feedback import marked_frames, rejudge
from bovw.frames.model import Model
from bovw.frames.planning import Planner, Tuning
from bovw.frames.rounds import Found, Rounds
from bovw.frames.shard import TapeShard
from bovw.query import Match, Matches, Query, Typed, Want


class TapeSearcher:
    def __init__(self, model: Model, shards: Sequence[TapeShard]) -> None:
        self.model, self.shards, self.tuning = model, shards, Tuning()

    def search(self, query: Query, want: Want, allowed: Sequence[Array]) -> Matches:
        rounds = Rounds(self.model, self.shards, allowed, self.tuning.exhaustive)
        if isinstance(query, Typed) and len(words := regex.findall(r"[^+]*[\w*][^+]*", query.text)) > 1:
            found, exhausted = self._on_one_page(rounds, words), True
        else:
            plan = Planner(rounds, self.tuning, marked_frames(rounds, want.right)).plan(query)
            found, exhausted = rounds.run_deep(plan, max(self.tuning.depth, want.least), want.most)
        if want.right or want.wrong:
            found = rejudge(rounds, found, want.right, want.wrong)
        count = int(min(want.most, max(want.least, found.confident + want.spare)))
        return Matches(self._describe(rounds, found.take(slice(count))), exhausted and found.confident <= count)

    def _on_one_page(self, rounds: Rounds, words: list[str]) -> Found:
        """Keep the confident hits on pages that hold every word. A page is as good as its weakest word."""
        results, pages, bests = [], [], []
        for word in words:
            found = rounds.run_deep(Planner(rounds, self.tuning).plan(Typed(word)), self.tuning.depth, np.inf)[0]
            results.append(found := found.take(slice(found.confident)))
            pages += (keys := list(zip(found.shards.tolist(), rounds.pages(found).tolist(), strict=True)))
            bests.append(dict(zip(keys[::-1], found.odds[::-1].tolist(), strict=True)))
        found = Found(*map(np.concatenate, zip(*results, strict=True)))
        found = found._replace(
            odds=np.minimum(found.odds, [min(best.get(page, -1) for best in bests) for page in pages])
        )
        return found.ranked().take(slice(found.confident))

    def _describe(self, rounds: Rounds, found: Found) -> list[Match]:
        matches: dict[int, Match] = {}
        chances, pages, firsts = found.chances.tolist(), rounds.pages(found).tolist(), found.firsts.tolist()
        for number in np.unique(found.shards).tolist():
            rows = np.flatnonzero(found.shards == number)
            described = self.shards[number].describe(found.firsts[rows], found.ends[rows])
            for row, (parts, text) in zip(rows.tolist(), described, strict=True):
                matches[row] = Match(number, pages[row], firsts[row], parts, chances[row], text)
        return [matches[row] for row in range(len(matches))]
