"""Turn a query into a plan, expanding it once with its own best hits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bovw.arrays import Array, concatenate, take
from bovw.errors import BadCallError
from bovw.recognition import ctc
from bovw.recognition.alphabet import BRAHMIC
from bovw.recognition.pictures import variants_of
from bovw.recognition.posteriors import GAP, HYPHEN, letters_in
from bovw.search.alignment import Template
from bovw.search.matches import Matches
from bovw.search.matching import Mark, Matcher, Plan
from bovw.search.query import Picture, Query, Region, Typed
from bovw.search.query_terms import Letters, TermSource, VisualWords
from bovw.search.shard import Frames
from bovw.search.spelling import chain_of, spell_query
from bovw.search.warping import blend

_MOST_FRAMES = 1000
"""Of an example: about three lines."""
_SMALL_LIBRARY, _DOUBT_OF_OTHER_BOOKS = 25_000, 0.33
"""Beyond so many words, another book's match loses this much of its log odds for each factor e that there are more."""
_OWN_BOOK_DEPTH = 20
_LEAST_TYPED_CHANCE, _LEAST_EXAMPLE_CHANCE = 0.02, 0.03
"""A hit that is less likely right expands no query."""
_OWN_EMBEDDING_WEIGHT, _OWN_READING_WEIGHT = 2, 3
"""Of the reader's example, where a sure hit weighs 1."""
_DOUBT_FALL = 0.4
"""An example's reading counts for less, by this exponent for each nat that it costs."""
_TRIAL_SHARE, _TRIAL_HITS = 3, 3
"""Each variant of a picture is tried at one part in so many of the depth, and judged by so many hits."""
_LENGTH_MERIT = 3.3
"""Log odds for each factor e of a variant's length: few frames match by chance more easily than many."""


@dataclass(frozen=True)
class Tuning:
    depth: int = 300
    """Candidates for each kind of term, unless `top` or the number of confident hits asks for more."""
    candidates_a_hit: int = 3
    least_depth: int = 60
    """A short list of hits needs only a few candidates for each, and no fewer than these."""
    exhaustive: bool = False
    examples: int = 4
    """How many of the best hits expand the query."""
    text_weight: float = 0.35
    """Of an example's reading, against its embeddings."""
    least_text_weight: float = 0.005
    """However long and doubtful it is."""
    warp_weight: float = 22.0
    """Of the embeddings of a typed word's best hits, against its text."""


class Planner:
    def __init__(self, matcher: Matcher, tuning: Tuning, depth: int, approved: Sequence[Frames] = ()) -> None:
        """`approved` holds hits that the reader has marked right, which then expand the query."""
        self._matcher, self._model, self._tuning, self._approved = matcher, matcher.model, tuning, list(approved)
        self._depth, self._light = min(depth, tuning.depth), matcher.model.encoder.light_tokens

    def plan(self, query: Query) -> Plan:
        if isinstance(query, Typed):
            return self._typed(query.text)
        return self._picture(query.pixels) if isinstance(query, Picture) else self._region(query)

    def _typed(self, text: str) -> Plan:
        encoder = self._model.encoder
        spelling = spell_query(text, encoder.tokens)
        script = encoder.scripts.index(spelling.script) if spelling.script in BRAHMIC else -1
        template, letters = (
            Template(chain=spelling.chain, typed=True, script=script),
            Letters(self._model, spelling.letters),
        )
        plan = Plan(template, [letters], int(np.count_nonzero(spelling.letters > HYPHEN)))
        if not spelling.plain or not self._tuning.examples:
            return plan
        # The best hits show how this library writes the word, which finds the copies that were misread.
        examples, chances = self._examples(self._matcher.match(plan, self._depth).matches, _LEAST_TYPED_CHANCE)
        if not examples:
            return plan
        blended = blend([example.embeddings for example in examples], chances)
        sources: list[TermSource] = [letters, VisualWords(self._model, blended)]
        return Plan(template._replace(embeddings=blended), sources, plan.length, self._tuning.warp_weight * chances[0])

    def _region(self, region: Region) -> Plan:
        mark = self._matcher.mark(region)
        _, span, frames = mark.example
        template = Template(frames.embeddings, open_start=span.open_start, open_end=span.open_end)
        matches = self._nearest(self._visual_plan(template), mark)
        return self._expanded(template, frames, take(matches, ~mark.overlaps(matches)))

    def _nearest(self, plan: Plan, mark: Mark) -> Matches:
        """The larger the library, the likelier a hit in another book is only a word that looks alike."""
        matches, scope = self._matcher.match(plan, self._depth).matches, self._matcher.scope
        if scope.words <= _SMALL_LIBRARY:
            return matches
        book = mark.example.book
        own = self._matcher.within(scope.only(mark.shard, book)).match(plan, _OWN_BOOK_DEPTH).matches
        others = take(matches, matches.ranks != scope.order.ranks_in(mark.shard)[book])
        doubt = _DOUBT_OF_OTHER_BOOKS * math.log(scope.words / _SMALL_LIBRARY)
        return concatenate([own, others._replace(odds=others.odds - doubt)]).ranked()

    def _picture(self, pixels: Array) -> Plan:
        def familiarity(embeddings: Array) -> float:
            return float(self._model.vocabulary.nearest(self._model.project(embeddings), count=1, beam=2)[1].mean())

        variants = [
            Frames(self._model.project(variant.embeddings), variant.posteriors)
            for variant in variants_of(pixels, self._model.encoder, familiarity)
        ]
        plans = [self._visual_plan(Template(variant.embeddings)) for variant in variants]
        trials = [self._matcher.match(plan, self._depth // _TRIAL_SHARE).matches for plan in plans]
        merits = [
            trial.odds[:_TRIAL_HITS].sum() + _LENGTH_MERIT * np.log(plan.length)
            for trial, plan in zip(trials, plans, strict=True)
        ]
        best = int(np.argmax(merits))
        return self._expanded(plans[best].template, variants[best], trials[best])

    def _examples(self, matches: Matches, least_chance: float) -> tuple[list[Frames], list[float]]:
        if self._approved:
            return self._approved, [1.0] * len(self._approved)
        best = matches.first(self._tuning.examples)
        chances = [chance for chance in best.chances.tolist() if chance > least_chance]
        return self._matcher.frames(best.first(len(chances))), chances

    def _expanded(self, template: Template, example: Frames, matches: Matches) -> Plan:
        """Average the example with its best hits, and add the reading that fits them all best."""
        others, chances = self._examples(matches, _LEAST_EXAMPLE_CHANCE)
        examples, weights = [example, *others], [chance**2 for chance in chances]
        blended = blend([frames.embeddings for frames in examples], [_OWN_EMBEDDING_WEIGHT, *weights])
        plan = self._visual_plan(template._replace(embeddings=blended))
        reading, doubt = self._common_reading(examples, [_OWN_READING_WEIGHT, *weights])
        if not len(reading):
            return plan
        start, end = (ctc.ANY if is_open else GAP for is_open in (template.open_start, template.open_end))
        letters = Letters(self._model, np.array([start, *reading[~self._light[reading]].tolist(), end]))
        weight = (
            self._tuning.text_weight * math.exp(-_DOUBT_FALL * doubt) / plan.length + self._tuning.least_text_weight
        )
        template = plan.template._replace(chain=chain_of(reading, self._light))
        return Plan(template, [*plan.sources, letters], plan.length, weight)

    def _common_reading(self, examples: list[Frames], weights: list[float]) -> tuple[Array, float]:
        """Return the one of the examples' readings that costs least over all of them, and that cost."""
        separator = np.zeros(1, np.int64)
        in_a_row = np.concatenate(
            [separator, *(part for frames in examples for part in (frames.posteriors, separator))]
        )
        lasts = np.cumsum([len(example.posteriors) + 1 for example in examples]) - 1
        readings = {reading.tobytes(): reading for reading in (letters_in(frames.posteriors) for frames in examples)}
        best, least = np.zeros(0, int), math.inf
        for reading in readings.values():
            if (~self._light[reading] & (reading != GAP)).any():
                costs = ctc.match(in_a_row, chain_of(reading, self._light), False, False)[0]
                doubt = float(costs[lasts] @ weights) / sum(weights)
                if doubt < least:
                    best, least = reading, doubt
        return best, least

    def _visual_plan(self, template: Template) -> Plan:
        if len(template.embeddings) > _MOST_FRAMES:
            raise BadCallError("the example is too long: show a word or a few")
        return Plan(template, [VisualWords(self._model, template.embeddings)], len(template.embeddings))
