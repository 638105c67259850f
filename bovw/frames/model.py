"""What all shards of a snapshot share: the encoder, the vocabulary, term weights and calibration."""

from functools import cached_property

import numpy as np

from bovw.arrays import Array, Arrays
from bovw.frames.encoder import Encoder
from bovw.frames.spelling import light_tokens
from bovw.vocabulary import Vocabulary

CALIBRATION = np.array([[0.1, 0.87, 9.5, 2.0], [0.27, 0.0, 0.27, 0.055]], np.float32)
"""For typed and for shown queries: the cost at even odds, its growth with length, its most, and a factor e's cost."""


class Model:
    def __init__(self, encoder: Encoder, arrays: Arrays) -> None:
        self.encoder, self._arrays = encoder, arrays
        self.adaptation, self.word_weights = arrays["adaptation"], arrays["word_weights"].astype(np.float32)
        self.triples = arrays["triples"], arrays["triples_before"]
        self.postings_a_word, self.letters_a_word = arrays["postings_a_word"].tolist()
        self.codebook = np.ascontiguousarray(encoder.codebook @ self.adaptation)
        self.light = light_tokens(encoder.tokens)
        self._calibration = arrays["calibration"].tolist()

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self._arrays)

    def odds(self, costs: Array, typed: bool, length: int) -> Array:
        """Return the logarithm of the odds that matches at these costs are right."""
        even, growth, most, scale = self._calibration[0 if typed else 1]
        return np.asarray((min(even + growth * length, most) - costs) / scale)
