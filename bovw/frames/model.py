"""What all shards of a snapshot share: the encoder, the vocabulary, term weights and calibration."""

from functools import cached_property

import numpy as np

from bovw.arrays import Array, Arrays
from bovw.frames.encoder import Encoder
from bovw.frames.readings import ANY
from bovw.frames.spelling import light_tokens
from bovw.frames.tape import BOOK_MARGIN
from bovw.frames.terms import MOST_VOTING_LETTERS
from bovw.postings import Ballot
from bovw.vocabulary import Vocabulary

CALIBRATION = np.array([[3.0, 0.25, 1.3], [0.33, 0.0, 0.04]], np.float32)
"""For typed and for shown queries: the cost at even odds, its growth with length, and the cost of a factor e."""
_PROBES, _BEAM = 8, 4
_VOTE_UNIT = 16


class Model:
    def __init__(self, encoder: Encoder, arrays: Arrays) -> None:
        self.encoder, self._arrays = encoder, arrays
        self.adaptation, self.pair_weights = arrays["adaptation"], arrays["pair_weights"]
        self.codebook = np.ascontiguousarray(encoder.codebook @ self.adaptation)
        self.light = light_tokens(encoder.tokens)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(np.array(self._arrays["branches"]), self._arrays["leaves"].astype(np.float32))

    def look_ballot(self, looks: Array) -> Ballot:
        """Each frame votes through its near leaves for where the query's middle would be."""
        middle = len(looks) // 2
        first = max(0, middle - BOOK_MARGIN + 16)
        words, cosines = self.vocabulary.nearest(looks[first : middle + BOOK_MARGIN - 16], _PROBES, _BEAM)
        weights = self._arrays["word_weights"][words] * np.exp(4 * (cosines - cosines[:, :1])) * np.maximum(cosines, 0)
        offsets = np.repeat(np.arange(len(words)) + first - middle, _PROBES)
        return Ballot(words.ravel().astype(np.int64), offsets, np.ceil(weights.ravel() * _VOTE_UNIT).astype(np.int64))

    def letter_ballot(self, letters: Array) -> Ballot:
        """Each pair of letters votes for where the first letter would be. A lone letter votes with all its pairs."""
        letters, count = letters[:MOST_VOTING_LETTERS], len(self.encoder.tokens)
        offsets = np.flatnonzero((letters[:-1] != ANY) & (letters[1:] != ANY))
        terms = letters[offsets] * count + letters[offsets + 1]
        if not len(terms):
            offsets = np.full(count, np.flatnonzero(letters != ANY)[0])
            terms = letters[offsets] * count + np.arange(count)
        return Ballot(terms.astype(np.int64), offsets, np.ceil(self.pair_weights[terms] * _VOTE_UNIT).astype(np.int64))

    def odds(self, costs: Array, typed: bool, length: int) -> Array:
        """Return the logarithm of the odds that matches at these costs are right."""
        even, growth, scale = self._arrays["calibration"][0 if typed else 1]
        return np.asarray((even + growth * length - costs) / scale)
