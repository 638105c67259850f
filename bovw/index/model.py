"""What all shards of a snapshot share: the encoder, the vocabulary, term weights and calibration."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from bovw.arrays import Array, Arrays, Named, unit
from bovw.index import schema
from bovw.index.postings import rarity
from bovw.index.sequence import FrameSequence
from bovw.index.terms import letter_triples
from bovw.index.vocabulary import SAMPLES_A_LEAF, ParallelMap, Vocabulary, branching_for, train_vocabulary
from bovw.recognition import embeddings
from bovw.recognition.encoder import Encoder
from bovw.recognition.posteriors import INSIDE_WORD, gap_costs


class Model:
    def __init__(self, encoder: Encoder, arrays: Arrays) -> None:
        """`arrays` are those of `fit_model`."""
        self.encoder, self._arrays = encoder, arrays
        self.word_weights = arrays["word_weights"].astype(np.float32)
        self.triples, self.triples_before = arrays["triples"], arrays["triples_before"]
        """A sample's letter terms, and how many of its postings come before each."""
        self.postings_a_word, self.letters_a_word = arrays["postings_a_word"].tolist()
        self.calibration: list[list[float]] = arrays["calibration"].tolist()
        # A vocabulary of format 1 was trained in a space of its own.
        self._basis = arrays.get("adaptation", np.eye(embeddings.SIZE, dtype=np.float32))
        self.codebook = np.ascontiguousarray(encoder.codebook @ self._basis)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self._arrays)

    def project(self, encoded: Array) -> Array:
        """Bring the encoder's embeddings into the vocabulary's space."""
        return unit(encoded @ self._basis)


def fit_model(encoder: Encoder, pages: Sequence[Named], library_words: int, spread: ParallelMap) -> Arrays:
    """Train the vocabulary and weigh the terms, from a sample of a library's pages."""
    triples = letter_triples(FrameSequence([pages]), encoder.light_tokens)[0]
    inside = np.concatenate(
        [schema.CODES.of(page)[gap_costs(schema.POSTERIORS.of(page)) > INSIDE_WORD] for page in pages]
    )
    np.random.default_rng(0).shuffle(inside.view(np.uint64).ravel())
    branching, decode = branching_for(library_words), partial(_decoded, encoder.codebook)
    codes = inside[: SAMPLES_A_LEAF * branching**2]
    vocabulary = train_vocabulary(codes, decode, branching, spread)
    postings = np.array([len(inside) / 2, triples.starts[-1]]) + 1
    return vocabulary.named() | {
        "word_weights": rarity(vocabulary.leaves_of(codes, decode), len(vocabulary)).astype(np.float16),
        "triples": triples.terms,
        "triples_before": triples.starts,
        "postings_a_word": postings / (sum(int(schema.WORD_COUNTS.of(page)[0]) for page in pages) + 1),
        "calibration": encoder.calibration,
    }


def _decoded(codebook: Array, codes: Array) -> Array:
    """A kernel that travels to a worker is compiled again there. A plain function travels as its name."""
    return embeddings.decode(codes, codebook)
