"""Choose the terms that a query votes with. In a large library it keeps to the rarest, within a budget of postings."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from bovw.arrays import Array
from bovw.index.model import Model
from bovw.index.postings import RARITY_PRIOR, count_below
from bovw.index.sequence import BOOK_MARGIN
from bovw.index.terms import MOST_VOTING_LETTERS
from bovw.kernels import kernel
from bovw.recognition.ctc import ANY
from bovw.recognition.posteriors import TOKEN_COUNT
from bovw.search.voting import WeightedTerms

_PROBES, _BEAM = 8, 4
"""Each frame votes through this many leaves, from this many branches."""
_PROBE_FALL = 4
"""A further leaf's weight falls by a factor e for each 1/4 that its cosine is below the nearest one's."""
_VOTE_UNIT = 16
"""Votes to a nat of rarity."""
_POSTINGS_A_CANDIDATE, _FLAT_WORDS = 300, 1e6
"""The budget in a library of up to so many words. Beyond, it grows with the square root of their number."""
_LEAST_VISUAL_WORDS, _LEAST_LETTER_TERMS = 12, 3
_WILD_LETTERS = 30
"""How far a wildcard may reach."""
_MOST_OFFSET = BOOK_MARGIN - 16
"""In frames, so that a vote and the cells beside it stay within its book's margin."""
_REACH, _REACH_FRAMES = 0.7, 6
"""A match lies within this share of the query's length, and so many frames more, from the place voted for."""
_CELL_FRAMES = 4


class QueryTerms(NamedTuple):
    """Terms, and how far a match may reach before and after the place that they vote for."""

    terms: WeightedTerms
    by_letters: bool
    """Whether terms and places count letters, or else frames."""
    before: int
    after: int


class TermSource(Protocol):
    def terms(self, depth: int, words: int) -> QueryTerms:
        """Choose terms that should find `depth` candidates among so many words."""


@dataclass(frozen=True, eq=False)
class VisualWords:
    """Each frame votes through its near leaves for where the query's middle would be."""

    model: Model
    embeddings: Array

    def terms(self, depth: int, words: int) -> QueryTerms:
        middle = len(self.embeddings) // 2
        first = max(0, middle - _MOST_OFFSET)
        leaves, cosines = self.model.vocabulary.nearest(self.embeddings[first : middle + _MOST_OFFSET], _PROBES, _BEAM)
        share = _budget(depth, words) / (self.model.postings_a_word * max(words, 1))
        terms = _visual_terms(leaves, cosines, self.model.word_weights, first - middle, share)
        reach = round(_REACH * len(self.embeddings)) + _REACH_FRAMES
        return QueryTerms(WeightedTerms(*terms), by_letters=False, before=reach, after=reach + _CELL_FRAMES)


@dataclass(frozen=True, eq=False)
class Letters:
    """Each pair of letters votes for where the first letter would be, or where that costs too much, each triple."""

    model: Model
    letters: Array

    def terms(self, depth: int, words: int) -> QueryTerms:
        wild = _WILD_LETTERS if ANY in self.letters.tolist() else 0
        share = _budget(depth, words) / (self.model.letters_a_word * max(words, 1))
        terms = _letter_terms(self.letters[:MOST_VOTING_LETTERS], self.model.triples, self.model.triples_before, share)
        return QueryTerms(WeightedTerms(*terms), by_letters=True, before=1 + wild, after=len(self.letters) + wild)


def _budget(depth: int, words: int) -> float:
    return float(_POSTINGS_A_CANDIDATE * depth * max(1, words / _FLAT_WORDS) ** 0.5)


@kernel
def _visual_terms(
    leaves: Array, cosines: Array, rarities: Array, first_offset: int, share: float
) -> tuple[Array, Array, Array, Array]:
    """Return the columns of `WeightedTerms`. `share` is how much of all the postings may be read."""
    terms, offsets = leaves.ravel().astype(np.int64), first_offset + np.arange(leaves.size) // _PROBES
    weights, kept = np.empty(leaves.size, np.int64), np.zeros(leaves.size, np.bool_)
    for entry in range(leaves.size):
        frame, rank = divmod(entry, _PROBES)
        cosine = cosines[frame, rank]
        weight = rarities[terms[entry]] * np.exp(_PROBE_FALL * (cosine - cosines[frame, 0])) * max(cosine, 0)
        weights[entry] = int(weight * _VOTE_UNIT) + 1
    by_weight: Array = np.argsort(-weights, kind="mergesort")
    for number, entry in enumerate(by_weight):
        share -= np.exp(-rarities[terms[entry]])
        kept[entry] = share > 0 or number < _LEAST_VISUAL_WORDS
    return terms[kept], terms[kept] + 1, offsets[kept], weights[kept]


@kernel
def _letter_terms(letters: Array, triples: Array, before: Array, share: float) -> tuple[Array, Array, Array, Array]:
    """`before` counts a sample's postings before each of its `triples`. A lone letter votes with all pairs."""
    lows, highs, shares = np.zeros(len(letters), np.int64), np.zeros(len(letters), np.int64), np.zeros(len(letters))
    known = np.zeros(len(letters) + 1, np.int64)
    for place in range(len(letters) - 1, -1, -1):
        known[place] = 0 if letters[place] == ANY else known[place + 1] + 1
    for place in range(len(letters)):
        if known[place] >= min(2, known.max()):
            prefix = letters[place : place + min(2, known[place])]
            lows[place], highs[place], shares[place] = _triples_from(prefix, triples, before)
    by_cost: Array = np.argsort(-shares, kind="mergesort")
    for place in by_cost:
        if shares.sum() > share and known[place] > 2:
            lows[place], highs[place], shares[place] = _triples_from(letters[place : place + 3], triples, before)
    by_cost_now: Array = np.argsort(-shares, kind="mergesort")
    for place in by_cost_now:
        # The last pair adds little to the triple that ends with it.
        spare = np.count_nonzero(shares) > _LEAST_LETTER_TERMS or (known[place] == 2 and place and known[place - 1] > 2)
        if shares.sum() > share and spare:
            shares[place] = 0
    places = np.flatnonzero(shares > 0)
    return lows[places], highs[places], places, (-np.log(shares[places]) * _VOTE_UNIT).astype(np.int64) + 1


@kernel
def _triples_from(prefix: Array, triples: Array, before: Array) -> tuple[int, int, float]:
    """Return the range of the triples that begin with some letters, and their share of all postings."""
    low, width = 0, TOKEN_COUNT**3
    for letter in prefix:
        width //= TOKEN_COUNT
        low += letter * width
    postings = before[count_below(triples, low + width)] - before[count_below(triples, low)]
    return low, low + width, (postings + 1) / (before[-1] + RARITY_PRIOR)
