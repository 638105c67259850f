"""Turn a query into a plan, expanding it once with its own best hits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bovw.alphabet import BRAHMIC
from bovw.arrays import Array
from bovw.errors import BadCallError
from bovw.frames import looks, readings
from bovw.frames.pictures import ways_to_see
from bovw.frames.rounds import Found, Plan, Rounds
from bovw.frames.shard import Frames, Poll, Probe
from bovw.frames.spans import Span
from bovw.frames.spelling import chain_of, spell_query
from bovw.query import Picture, Query, Region, Typed

_MOST_FRAMES = 1000
_WILD_LETTERS = 30
"""How far a wildcard may reach."""


@dataclass(frozen=True)
class Tuning:
    depth: int = 300
    """Candidates for each poll, unless `top` or the number of confident hits asks for more."""
    exhaustive: bool = False
    examples: int = 4
    """How many of the best hits expand the query."""
    reading_weight: float = 0.35
    """Of an example's reading, against its look."""
    look_weight: float = 15.0
    """Of the look of a typed word's best hits, against its reading."""


class Planner:
    def __init__(self, rounds: Rounds, tuning: Tuning, approved: Sequence[Frames] = ()) -> None:
        """`approved` holds hits that the reader has marked right, which then expand the query."""
        self._rounds, self._model, self._tuning, self._approved = rounds, rounds.model, tuning, list(approved)

    def plan(self, query: Query) -> Plan:
        if isinstance(query, Typed):
            return self._typed(query.text)
        return self._picture(query.pixels) if isinstance(query, Picture) else self._region(query)

    def _typed(self, text: str) -> Plan:
        encoder = self._model.encoder
        spelling = spell_query(text, encoder.tokens)
        script = encoder.scripts.index(spelling.script) if spelling.script in BRAHMIC else None
        probe = Probe(chain=spelling.chain, typed=True, script=script)
        plan = Plan(probe, [self._letter_poll(spelling.letters)], int((spelling.letters > readings.HYPHEN).sum()))
        if not spelling.plain or not self._tuning.examples:
            return plan
        # The best readings show how this library writes the word, which finds the copies that were misread.
        examples, weights = self._examples(self._rounds.run(plan, self._tuning.depth)[0], 0.02)
        if not examples:
            return plan
        blended = looks.blend([example.looks for example in examples], weights)
        polls = [*plan.polls, self._look_poll(blended)]
        return Plan(replace(probe, looks=blended), polls, plan.length, self._tuning.look_weight * weights[0])

    def _region(self, region: Region) -> Plan:
        span = span_of(self._rounds, region)
        example = self._rounds.shards[region.shard].frames(span.first, span.end)
        probe = Probe(example.looks, open_start=span.open_start, open_end=span.open_end)
        found = self._rounds.run(self._look_plan(probe), self._tuning.depth)[0]
        return self._expanded(probe, example, found.take(~found.overlapping(region.shard, span.first, span.end)))

    def _picture(self, pixels: Array) -> Plan:
        ways = ways_to_see(pixels, self._model)
        if not ways:
            raise BadCallError("no writing was found in the image")
        trials = [self._rounds.run(self._look_plan(Probe(way.looks)), self._tuning.depth // 3)[0] for way in ways]
        # Few frames match by chance more easily than many.
        merits = [trial.odds[:3].sum() + 4.5 * np.log(len(way.looks)) for trial, way in zip(trials, ways, strict=True)]
        best = int(np.argmax(merits))
        return self._expanded(Probe(ways[best].looks), ways[best], trials[best])

    def _examples(self, found: Found, least_chance: float) -> tuple[list[Frames], list[float]]:
        if self._approved:
            return self._approved, [1.0] * len(self._approved)
        best = found.take(slice(self._tuning.examples))
        best = best.take(best.chances > least_chance)
        return self._rounds.frames(best), best.chances.tolist()

    def _expanded(self, probe: Probe, example: Frames, found: Found) -> Plan:
        """Average the example with its best hits, and add the reading that fits them all best."""
        others, weights = self._examples(found, 0.03)
        examples = [example, *others]
        plan = self._look_plan(replace(probe, looks=looks.blend([frames.looks for frames in examples], [2, *weights])))
        letters, doubt = self._common_reading(examples, [3, *weights])
        if not len(letters):
            return plan
        ends = [readings.ANY if is_open else readings.GAP for is_open in (probe.open_start, probe.open_end)]
        poll = self._letter_poll(np.array([ends[0], *letters[~self._model.light[letters]], ends[1]]))
        weight = self._tuning.reading_weight * np.exp(-0.4 * doubt) / plan.length
        return Plan(
            replace(plan.probe, chain=chain_of(letters, self._model.light)), [*plan.polls, poll], plan.length, weight
        )

    def _common_reading(self, examples: list[Frames], weights: list[float]) -> tuple[Array, float]:
        tapes, light = [np.pad(example.readings, 1) for example in examples], self._model.light
        paths = (readings.best_path(example.readings)[0] for example in examples)
        best, least = np.zeros(0, int), np.inf
        for letters in map(np.array, dict.fromkeys(tuple(path[readings.spikes(path)]) for path in paths)):
            if len(letters) and (~light[letters] & (letters != readings.GAP)).any():
                chain = chain_of(letters, light)
                doubt = np.average([readings.match(tape, chain)[0][-2] for tape in tapes], weights=weights)
                best, least = (letters, doubt) if doubt < least else (best, least)
        return best, float(least)

    def _look_plan(self, probe: Probe) -> Plan:
        assert probe.looks is not None
        if len(probe.looks) > _MOST_FRAMES:
            raise BadCallError("the example is too long: show a word or a few")
        return Plan(probe, [self._look_poll(probe.looks)], len(probe.looks))

    def _look_poll(self, query: Array) -> Poll:
        reach = round(0.7 * len(query)) + 6
        return Poll(self._model.look_ballot(query), False, reach, reach + 4)

    def _letter_poll(self, letters: Array) -> Poll:
        wild = _WILD_LETTERS * int((letters == readings.ANY).any())
        return Poll(self._model.letter_ballot(letters), True, 1 + wild, len(letters) + wild)


def span_of(rounds: Rounds, region: Region) -> Span:
    if span := rounds.shards[region.shard].span_under(region.page, region.box):
        return span
    raise BadCallError("no text was found in that box")
