"""The coordinator: it cuts the candidates of all shards at one depth, expands the query once, and ranks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import regex

from bovw.alphabet import BRAHMIC
from bovw.arrays import Array
from bovw.errors import BadCallError
from bovw.frames import looks, readings
from bovw.frames.model import Model
from bovw.frames.pictures import ways_to_see
from bovw.frames.shard import Frames, Poll, Probe, TapeShard
from bovw.frames.spelling import chain_of, spell_query
from bovw.query import Match, Matches, Picture, Query, Region, Typed

MOST_FRAMES = 1000
_WILD_LETTERS = 30
"""How far a wildcard may reach."""


@dataclass(frozen=True)
class Tuning:
    depth: int = 300
    """Candidates for each poll, unless `top` or the number of confident hits asks for more."""
    exhaustive: bool = False
    examples: int = 4
    """How many of the best hits expand the query."""
    reading_weight: float = 0.3
    look_weight: float = 15.0
    p1: float = 0.0
    p2: float = 0.0
    p3: float = 0.0
    p4: float = 0.0
    p5: float = 0.0


class _Found(NamedTuple):
    """Matches, best first."""

    shards: Array
    firsts: Array
    ends: Array
    chances: Array
    ranks: Array

    def take(self, rows: Array | slice) -> "_Found":
        return _Found(*(column[rows] for column in self))


class _Plan(NamedTuple):
    """A probe, the polls that find its candidates, and how much its second opinion counts."""

    probe: Probe
    polls: list[Poll]
    length: int
    weight: float = 0.0


class TapeSearcher:
    def __init__(self, model: Model, shards: Sequence[TapeShard]) -> None:
        self.model, self.shards, self.tuning = model, shards, Tuning()

    def search(self, query: Query, top: int | None, allowed: Sequence[Array]) -> Matches:
        if isinstance(query, Typed) and len(words := regex.findall(r"[^+]*[\w*][^+]*", query.text)) > 1:
            found, exhausted = self._on_one_page(words, allowed), True
        else:
            found, exhausted = self._run_deep(self._plan(query, allowed), top, allowed)
        confident = int((found.chances >= 0.5).sum())
        count = confident if top is None else top
        return Matches(self._describe(found.take(slice(count))), exhausted and confident <= count)

    def _plan(self, query: Query, allowed: Sequence[Array]) -> _Plan:
        if isinstance(query, Typed):
            return self._plan_typed(query.text, allowed)
        if isinstance(query, Picture):
            return self._plan_picture(query.pixels, allowed)
        return self._plan_region(query, allowed)

    def _plan_typed(self, text: str, allowed: Sequence[Array]) -> _Plan:
        spelling, encoder = spell_query(text, self.model.encoder.tokens), self.model.encoder
        script = encoder.scripts.index(spelling.script) if spelling.script in BRAHMIC else None
        probe = Probe(chain=spelling.chain, typed=True, script=script)
        plan = _Plan(probe, [self._letter_poll(spelling.letters)], int((spelling.letters > readings.HYPHEN).sum()))
        if not spelling.plain or not self.tuning.examples:
            return plan
        # The best readings show how this library writes the word, which finds the copies that were misread.
        best = self._run(plan, self.tuning.depth, allowed)[0].take(slice(self.tuning.examples))
        best = best.take(best.chances > 0.02)
        if not len(best.chances):
            return plan
        first, *others = (frames.looks for frames in self._frames(best))
        blended = looks.blend(first, others, list(best.chances[1:] / best.chances[0]))
        weight = self.tuning.look_weight * float(best.chances[0])
        return _Plan(replace(probe, looks=blended), [*plan.polls, self._look_poll(blended)], plan.length, weight)

    def _plan_region(self, region: Region, allowed: Sequence[Array]) -> _Plan:
        span = self.shards[region.shard].span_under(region.page, region.box)
        if span is None:
            raise BadCallError("no text was found in that box")
        example = self.shards[region.shard].frames(span.first, span.end)
        probe = Probe(example.looks, open_start=span.open_start, open_end=span.open_end)
        found = self._run(self._look_plan(probe), self.tuning.depth, allowed)[0]
        itself = (found.shards == region.shard) & (found.firsts < span.end) & (found.ends > span.first)
        return self._expand(probe, example, found.take(~itself))

    def _plan_picture(self, pixels: Array, allowed: Sequence[Array]) -> _Plan:
        ways = ways_to_see(pixels, self.model)
        if not ways:
            raise BadCallError("no writing was found in the image")
        trials = [self._run(self._look_plan(Probe(way.looks)), self.tuning.depth // 3, allowed)[0] for way in ways]
        # Few frames match by chance more easily than many.
        merits = [
            np.log(trial.chances[:3] + 1e-30).mean() + self.tuning.p4 * np.log(len(way.looks)) if len(trial.chances) else -99
            for trial, way in zip(trials, ways, strict=True)
        ]
        if self.tuning.p5:
            merits = [np.mean(np.log(1e-30+t.chances[:3])-np.log(1-t.chances[:3]+1e-9))+ self.tuning.p4 * np.log(len(w.looks)) for t,w in zip(trials,ways)]
        best = int(np.argmax(merits))
        return self._expand(Probe(ways[best].looks), ways[best], trials[best])

    def _expand(self, probe: Probe, example: Frames, found: _Found) -> _Plan:
        """Average the example with its best hits, and add the reading that fits them all best."""
        best = found.take(slice(self.tuning.examples))
        best = best.take(best.chances > 0.1)
        examples, weights = [example, *self._frames(best)], np.array([1, *best.chances])
        probe = replace(
            probe,
            looks=looks.blend(
                example.looks, [frames.looks for frames in examples[1:]], list(weights[1:] * (self.tuning.p1 or 0.5))
            ),
        )
        plan = self._look_plan(probe)
        letters, doubt = self._common_reading(examples, weights)
        if not len(letters):
            return plan
        weight = self.tuning.reading_weight * np.exp(-(self.tuning.p2 or 0.5) * doubt) / len(example.looks)
        ends = [readings.ANY if is_open else readings.GAP for is_open in (probe.open_start, probe.open_end)]
        poll = self._letter_poll(np.array([ends[0], *letters[~self.model.light[letters]], ends[1]]))
        return _Plan(
            replace(probe, chain=chain_of(letters, self.model.light)), [*plan.polls, poll], plan.length, weight
        )

    def _common_reading(self, examples: list[Frames], weights: Array) -> tuple[Array, float]:
        tapes = [np.pad(example.readings, 1) for example in examples]
        paths = (readings.best_path(example.readings)[0] for example in examples)
        choices = dict.fromkeys(tuple(path[readings.spikes(path)]) for path in paths)
        best, least = np.zeros(0, int), np.inf
        weights = weights * np.where(np.arange(len(weights)), self.tuning.p3 or 0.3, 1)
        for letters in map(np.array, choices):
            if len(letters) and (~self.model.light[letters] & (letters != readings.GAP)).any():
                chain = chain_of(letters, self.model.light)
                doubt = np.average([readings.match(tape, chain)[0][-2] for tape in tapes], weights=weights)
                best, least = (letters, doubt) if doubt < least else (best, least)
        return best, float(least)

    def _look_plan(self, probe: Probe) -> _Plan:
        assert probe.looks is not None
        if len(probe.looks) > MOST_FRAMES:
            raise BadCallError("the example is too long: show a word or a few")
        return _Plan(probe, [self._look_poll(probe.looks)], len(probe.looks))

    def _look_poll(self, query: Array) -> Poll:
        reach = round(0.7 * len(query)) + 6
        return Poll(self.model.look_ballot(query), False, reach, reach + 4)

    def _letter_poll(self, letters: Array) -> Poll:
        wild = _WILD_LETTERS * int((letters == readings.ANY).any())
        return Poll(self.model.letter_ballot(letters), True, 1 + wild, len(letters) + wild)

    def _run_deep(self, plan: _Plan, top: int | None, allowed: Sequence[Array]) -> tuple[_Found, bool]:
        """Go deeper until there are enough confident hits, or the deepest candidates yield no more."""
        depth = max(self.tuning.depth, top or 0)
        while True:
            found, exhausted = self._run(plan, depth, allowed)
            if exhausted or (top is not None and (found.chances >= 0.5).sum() >= top):
                return found, exhausted
            depth *= 3

    def _run(self, plan: _Plan, depth: int, allowed: Sequence[Array]) -> tuple[_Found, bool]:
        """Return the ranked matches, and whether the confident ones end well within the depth."""
        shards, firsts, ends, was_cut = self._candidates(plan.polls, depth, allowed)
        rows = [np.zeros((0, 6))]
        for number in np.unique(shards):
            aligned = self.shards[number].align(plan.probe, firsts[shards == number], ends[shards == number])
            rows.append(np.column_stack([np.full(len(aligned.firsts), number), *aligned]))
        table = np.vstack(rows)
        shards, firsts, ends, ranks = table[:, [0, 1, 2, 5]].T.astype(np.int64)
        costs = self._fuse(plan, table[:, 3], table[:, 4])
        found = _Found(shards, firsts, ends, self.model.chances(costs, plan.probe.typed, plan.length), ranks)
        found = found.take(np.lexsort((firsts, ranks, costs)))
        return found, not was_cut or 2 * (found.chances >= 0.5).sum() < depth

    @staticmethod
    def _fuse(plan: _Plan, look_costs: Array, reading_costs: Array) -> Array:
        if not plan.probe.typed:
            return np.asarray(look_costs + plan.weight * np.minimum(reading_costs, 30))
        # A word broken over two lines has no look to compare.
        return np.asarray(
            reading_costs + plan.weight * (np.clip(np.nan_to_num(look_costs, nan=0.25), 0.15, 0.6) - 0.25)
        )

    def _candidates(self, polls: list[Poll], depth: int, allowed: Sequence[Array]) -> tuple[Array, Array, Array, bool]:
        chosen, was_cut = [np.zeros((0, 5), np.int64)], False
        for poll in polls:
            rows = [chosen[0]]
            for number, (shard, books) in enumerate(zip(self.shards, allowed, strict=True)):
                if books.any():
                    places = shard.everywhere(books) if self.tuning.exhaustive else shard.vote(poll, depth, books)
                    rows.append(np.column_stack([np.full(len(places.votes), number), *places]))
            table = np.vstack(rows)
            was_cut |= len(table) >= depth
            chosen.append(table[np.lexsort((table[:, 1], table[:, 4], -table[:, 3]))[:depth]])
        shards, firsts, ends = np.vstack(chosen).T[:3]
        return shards, firsts, ends, was_cut

    def _on_one_page(self, words: list[str], allowed: Sequence[Array]) -> _Found:
        """Keep the confident hits on pages that hold every word. A page is as good as its weakest word."""
        results, keys, bests = [], [], []
        for word in words:
            found = self._run_deep(self._plan_typed(word, allowed), None, allowed)[0]
            found = found.take(found.chances >= 0.5)
            pages = np.zeros(len(found.shards), np.int64)
            for number in np.unique(found.shards):
                pages[found.shards == number] = number << 32 | self.shards[number].pages_of(
                    found.firsts[found.shards == number]
                )
            results.append(found)
            keys.append(pages)
            bests.append(dict(zip(pages[::-1].tolist(), found.chances[::-1].tolist(), strict=True)))
        found = _Found(*map(np.concatenate, zip(*results, strict=True)))
        weakest = [min(best.get(page, 0) for best in bests) for page in np.concatenate(keys).tolist()]
        found = found._replace(chances=np.minimum(found.chances, weakest))
        found = found.take(np.lexsort((found.firsts, found.ranks, -found.chances)))
        return found.take(found.chances > 0)

    def _frames(self, found: _Found) -> list[Frames]:
        return [self.shards[shard].frames(first, end) for shard, first, end in zip(*found[:3], strict=True)]

    def _describe(self, found: _Found) -> list[Match]:
        matches: dict[int, Match] = {}
        chances = found.chances.tolist()
        for number in np.unique(found.shards).tolist():
            rows, shard = np.flatnonzero(found.shards == number), self.shards[number]
            pages = shard.pages_of(found.firsts[rows]).tolist()
            for row, page, (parts, text) in zip(
                rows.tolist(), pages, shard.describe(found.firsts[rows], found.ends[rows]), strict=True
            ):
                matches[row] = Match(number, page, parts, chances[row], text)
        return [matches[row] for row in range(len(matches))]
