"""Choose the terms that a query votes with. In a large library it keeps to the rarest, within a budget of postings."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from bovw.arrays import Array
from bovw.frames.model import Model
from bovw.frames.readings import ANY, TOKEN_COUNT
from bovw.frames.tape import BOOK_MARGIN
from bovw.frames.terms import MOST_VOTING_LETTERS
from bovw.kernels import kernel
from bovw.postings import count_below

_PROBES, _BEAM = 8, 4
_VOTE_UNIT = 16
_POSTINGS_A_CANDIDATE = 300
"""Up to a million words. Beyond, the budget grows with the square root of their number."""
_LEAST_VISUAL_WORDS, _LEAST_LETTER_TERMS = 12, 3
_WILD_LETTERS = 30
"""How far a wildcard may reach."""


class Order(NamedTuple):
    """A ballot as `postings.vote` takes it, and how far a match may reach before and after the place voted for."""

    ballot: Array
    by_letters: bool
    before: int
    after: int


class Poll(Protocol):
    def order(self, depth: int, words: int) -> Order: ...


@dataclass(frozen=True, eq=False)
class LookPoll:
    """Each frame votes through its near leaves for where the query's middle would be."""

    model: Model
    looks: Array

    def order(self, depth: int, words: int) -> Order:
        middle, reach = len(self.looks) // 2, round(0.7 * len(self.looks)) + 6
        first = max(0, middle - BOOK_MARGIN + 16)
        leaves, cosines = self.model.vocabulary.nearest(self.looks[first : middle + BOOK_MARGIN - 16], _PROBES, _BEAM)
        share = _budget(depth, words) / (self.model.postings_a_word * max(words, 1))
        ballot = _look_ballot(leaves, cosines, self.model.word_weights, first - middle, share)
        return Order(ballot, False, reach, reach + 4)


@dataclass(frozen=True, eq=False)
class LetterPoll:
    """Each pair of letters votes for where the first letter would be, or where that costs too much, each triple."""

    model: Model
    letters: Array

    def order(self, depth: int, words: int) -> Order:
        wild = _WILD_LETTERS * (ANY in self.letters.tolist())
        share = _budget(depth, words) / (self.model.letters_a_word * max(words, 1))
        ballot = _letter_ballot(self.letters[:MOST_VOTING_LETTERS], *self.model.triples, share)
        return Order(ballot, True, 1 + wild, len(self.letters) + wild)


def _budget(depth: int, words: int) -> float:
    return float(_POSTINGS_A_CANDIDATE * depth * max(1, words / 1e6) ** 0.5)


@kernel
def _look_ballot(leaves: Array, cosines: Array, rarities: Array, first_offset: int, share: float) -> Array:
    """`share` is how much of all the postings may be read."""
    ballot = np.empty((4, leaves.size), np.int64)
    for entry in range(leaves.size):
        frame, rank = divmod(entry, _PROBES)
        leaf, cosine = leaves[frame, rank], cosines[frame, rank]
        weight = rarities[leaf] * np.exp(4 * (cosine - cosines[frame, 0])) * max(cosine, 0)
        ballot[0, entry], ballot[1, entry], ballot[2, entry] = leaf, leaf + 1, first_offset + frame
        ballot[3, entry] = int(weight * _VOTE_UNIT) + 1
    kept = np.zeros(leaves.size, np.bool_)
    for number, entry in enumerate(np.argsort(-ballot[3], kind="mergesort")):
        share -= np.exp(-rarities[ballot[0, entry]])
        kept[entry] = share > 0 or number < _LEAST_VISUAL_WORDS
    return np.ascontiguousarray(ballot[:, kept])


@kernel
def _letter_ballot(letters: Array, triples: Array, before: Array, share: float) -> Array:
    """`before` counts a sample's postings before each of its `triples`. A lone letter votes with all its pairs."""
    ballot, shares = np.zeros((4, len(letters)), np.int64), np.zeros(len(letters))
    known = np.zeros(len(letters) + 1, np.int64)
    for place in range(len(letters) - 1, -1, -1):
        known[place] = 0 if letters[place] == ANY else known[place + 1] + 1
    for place in range(len(letters)):
        if known[place] >= min(2, known.max()):
            shares[place] = _enter(ballot, place, letters[place : place + min(2, known[place])], triples, before)
    by_cost: Array = np.argsort(-shares, kind="mergesort")
    for place in by_cost:
        if shares.sum() > share and known[place] > 2:
            shares[place] = _enter(ballot, place, letters[place : place + 3], triples, before)
    by_cost_now: Array = np.argsort(-shares, kind="mergesort")
    for place in by_cost_now:
        # The last pair adds little to the triple that ends with it.
        spare = np.count_nonzero(shares) > _LEAST_LETTER_TERMS or (known[place] == 2 and place and known[place - 1] > 2)
        if shares.sum() > share and spare:
            shares[place] = 0
    return np.ascontiguousarray(ballot[:, shares > 0])


@kernel
def _enter(ballot: Array, place: int, letters: Array, triples: Array, before: Array) -> float:
    """Enter the triples that begin with some letters, and return their share of all postings."""
    low, width = 0, TOKEN_COUNT**3
    for letter in letters:
        width //= TOKEN_COUNT
        low += letter * width
    share = (before[count_below(triples, low + width)] - before[count_below(triples, low)] + 1) / (before[-1] + 50)
    ballot[0, place], ballot[1, place], ballot[2, place] = low, low + width, place
    ballot[3, place] = int(-np.log(share) * _VOTE_UNIT) + 1
    return float(share)
