"""Turn a query into a plan, expanding it once with its own best hits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bovw.alphabet import BRAHMIC
from bovw.arrays import Array, unit
from bovw.errors import BadCallError
from bovw.frames import looks, readings
from bovw.frames.pictures import ways_to_see
from bovw.frames.polls import LetterPoll, LookPoll, Poll
from bovw.frames.rounds import Found, Plan, Rounds, joined
from bovw.frames.shard import Frames, Probe
from bovw.frames.spans import Span
from bovw.frames.spelling import chain_of, spell_query
from bovw.query import Picture, Query, Region, Typed

_MOST_FRAMES = 1000
_SMALL_LIBRARY, _DOUBT_OF_OTHER_BOOKS, _OWN_BOOK_DEPTH = 25_000, 0.33, 20


@dataclass(frozen=True)
class Tuning:
    depth: int = 300
    """Candidates for each poll, unless `top` or the number of confident hits asks for more."""
    least_depth: int = 60
    """A short list of hits needs only three candidates for each, and no fewer than these."""
    exhaustive: bool = False
    examples: int = 4
    """How many of the best hits expand the query."""
    reading_weight: float = 0.35
    """Of an example's reading, against its look."""
    least_reading_weight: float = 0.005
    """However long and doubtful it is."""
    look_weight: float = 22.0
    """Of the look of a typed word's best hits, against its reading."""


class Mark(NamedTuple):
    """What lies in a box on a page. `book` is its row in the shard."""

    shard: int
    book: int
    span: Span
    frames: Frames


class Planner:
    def __init__(self, rounds: Rounds, tuning: Tuning, depth: int, approved: Sequence[Frames] = ()) -> None:
        """`approved` holds hits that the reader has marked right, which then expand the query."""
        self._rounds, self._model, self._tuning, self._approved = rounds, rounds.model, tuning, list(approved)
        self._depth = min(depth, tuning.depth)

    def plan(self, query: Query) -> Plan:
        if isinstance(query, Typed):
            return self._typed(query.text)
        return self._picture(query.pixels) if isinstance(query, Picture) else self._region(query)

    def _typed(self, text: str) -> Plan:
        encoder = self._model.encoder
        spelling = spell_query(text, encoder.tokens)
        script = encoder.scripts.index(spelling.script) if spelling.script in BRAHMIC else -1
        probe, poll = Probe(chain=spelling.chain, typed=True, script=script), LetterPoll(self._model, spelling.letters)
        plan = Plan(probe, [poll], int(np.count_nonzero(spelling.letters > readings.HYPHEN)))
        if not spelling.plain or not self._tuning.examples:
            return plan
        # The best readings show how this library writes the word, which finds the copies that were misread.
        examples, weights = self._examples(self._rounds.run(plan, self._depth)[0], 0.02)
        if not examples:
            return plan
        blended = looks.blend([example.looks for example in examples], weights)
        polls: list[Poll] = [poll, LookPoll(self._model, blended)]
        return Plan(probe._replace(looks=blended), polls, plan.length, self._tuning.look_weight * weights[0])

    def _region(self, region: Region) -> Plan:
        mark = mark_of(self._rounds, region)
        probe = Probe(mark.frames.looks, open_start=mark.span.open_start, open_end=mark.span.open_end)
        found = self._nearest(self._look_plan(probe), mark)
        others = found.take(~found.overlapping(mark.shard, mark.span.first, mark.span.end))
        return self._expanded(probe, mark.frames, others)

    def _nearest(self, plan: Plan, mark: Mark) -> Found:
        """The larger the library, the likelier a hit in another book is only a word that looks alike."""
        found, scope = self._rounds.run(plan, self._depth)[0], self._rounds.scope
        if scope.words <= _SMALL_LIBRARY:
            return found
        own = replace(self._rounds, scope=scope.only(mark.shard, mark.book)).run(plan, _OWN_BOOK_DEPTH)[0]
        found = found.take(~np.isin(found.ranks, own.ranks[:1]))
        doubt = _DOUBT_OF_OTHER_BOOKS * math.log(scope.words / _SMALL_LIBRARY)
        return joined([own, found._replace(odds=found.odds - doubt)]).ranked()

    def _picture(self, pixels: Array) -> Plan:
        def adapted(plain: Array) -> Array:
            return unit(plain @ self._model.adaptation)

        def familiarity(plain: Array) -> float:
            return float(self._model.vocabulary.nearest(adapted(plain), 1, 2)[1].mean())

        seen = ways_to_see(pixels, self._model.encoder, familiarity)
        ways = [Frames(adapted(way.looks), way.readings) for way in seen]
        trials = [self._rounds.run(self._look_plan(Probe(way.looks)), self._depth // 3)[0] for way in ways]
        # Few frames match by chance more easily than many.
        merits = [trial.odds[:3].sum() + 3.3 * np.log(len(way.looks)) for trial, way in zip(trials, ways, strict=True)]
        best = int(np.argmax(merits))
        return self._expanded(Probe(ways[best].looks), ways[best], trials[best])

    def _examples(self, found: Found, least_chance: float) -> tuple[list[Frames], list[float]]:
        if self._approved:
            return self._approved, [1.0] * len(self._approved)
        best = found.take(slice(self._tuning.examples))
        chances = [chance for chance in best.chances.tolist() if chance > least_chance]
        return self._rounds.frames(best.take(slice(len(chances)))), chances

    def _expanded(self, probe: Probe, example: Frames, found: Found) -> Plan:
        """Average the example with its best hits, and add the reading that fits them all best."""
        others, chances = self._examples(found, 0.03)
        examples, weights = [example, *others], [chance**2 for chance in chances]
        plan = self._look_plan(probe._replace(looks=looks.blend([frames.looks for frames in examples], [2, *weights])))
        letters, doubt = self._common_reading(examples, [3, *weights])
        if not len(letters):
            return plan
        ends = [readings.ANY if is_open else readings.GAP for is_open in (probe.open_start, probe.open_end)]
        poll = LetterPoll(self._model, np.array([ends[0], *letters[~self._model.light[letters]].tolist(), ends[1]]))
        weight = self._tuning.reading_weight * math.exp(-0.4 * doubt) / plan.length + self._tuning.least_reading_weight
        probe = plan.probe._replace(chain=chain_of(letters, self._model.light))
        return Plan(probe, [*plan.polls, poll], plan.length, weight)

    def _common_reading(self, examples: list[Frames], weights: list[float]) -> tuple[Array, float]:
        wall, light = np.zeros(1, np.int64), self._model.light
        tape = np.concatenate([wall, *(part for example in examples for part in (example.readings, wall))])
        lasts = np.cumsum([len(example.readings) + 1 for example in examples]) - 1
        best, least = np.zeros(0, int), math.inf
        for letters in {read.tobytes(): read for read in (readings.letters_in(e.readings) for e in examples)}.values():
            if (~light[letters] & (letters != readings.GAP)).any():
                costs = readings.match(tape, *chain_of(letters, light), False, False)[0]
                doubt = float(costs[lasts] @ weights) / sum(weights)
                best, least = (letters, doubt) if doubt < least else (best, least)
        return best, least

    def _look_plan(self, probe: Probe) -> Plan:
        if len(probe.looks) > _MOST_FRAMES:
            raise BadCallError("the example is too long: show a word or a few")
        return Plan(probe, [LookPoll(self._model, probe.looks)], len(probe.looks))


def mark_of(rounds: Rounds, region: Region) -> Mark:
    if not (found := rounds.scope.ask_one("marked", region.shard, region.page, region.box)):
        raise BadCallError("no text was found in that box")
    return Mark(region.shard, *found)
