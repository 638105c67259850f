"""Lakshmi and Babu (2019): convolutional features of the whole word, PCA, binary codes, Hamming distance."""

import itertools

import faiss
import numpy as np

from bovw.arrays import Array, Arrays, Box, concatenate, unit
from bovw.layout.views import PageImage
from bovw.published.coded import CodedMethod
from bovw.published.search import Engine, Verified
from bovw.published.words import WordShard, words_of
from bovw.recognition import embeddings
from bovw.recognition.encoder import Encoder
from bovw.recognition.pictures import variants_of
from bovw.search.matches import NO_CANDIDATES, Candidates

BITS = 512
_BINS, _COMPONENTS = 12, 256
_SIZE = _BINS * embeddings.SIZE
_PRIOR_WORDS, _PRIOR_CORRELATION = 200, 0.5
"""The prior weighs as so many words, in which neighbouring bins correlate so much."""
_MEAN_PRIOR_WORDS = 10
_WHITENING = -0.1
"""The power of its variance by which a component is scaled. Full whitening would be -0.5."""
_BIN_SPREAD = 0.5
"""The deviation of a bin's weights, in bins."""


class Hamming(CodedMethod):
    def describe(self, image: PageImage) -> Arrays:
        words = words_of(image, self.encoder)
        pooled = [_pooled(words.embeddings[first:end]) for first, end in words.spans]
        return words.arrays | {"descriptors": np.array(pooled, np.float16).reshape(-1, _SIZE)}

    def fit_codebook(self, descriptors: Array) -> Array:
        """Return the mean, and below it a direction for each bit.

        The bits mix the principal components at random, as one bit for each would give the weak ones equal say.
        """
        mean = descriptors.sum(axis=0) / (len(descriptors) + _MEAN_PRIOR_WORDS)
        # Until there are enough words to tell, neighbouring bins are taken to be alike.
        prior = (
            np.kron(
                _PRIOR_CORRELATION ** np.abs(np.subtract.outer(range(_BINS), range(_BINS))), np.eye(embeddings.SIZE)
            )
            / _SIZE
        )
        variances, axes = np.linalg.eigh((descriptors - mean).T @ (descriptors - mean) + _PRIOR_WORDS * prior)
        components = (axes * (variances / variances[-1]) ** _WHITENING)[:, -_COMPONENTS:]
        mixing = np.linalg.qr(np.random.default_rng(0).normal(size=(BITS, _COMPONENTS)))[0]
        return np.vstack([mean, mixing @ components.T])

    def encode(self, descriptors: Array, codebook: Array) -> Array:
        return _signs(descriptors, codebook)

    def open(self, vocabulary: Arrays) -> HammingEngine:
        return HammingEngine(self.encoder, vocabulary["codebook"].astype(np.float32))


class HammingEngine(Engine[Array]):
    name, depth, even_score, score_scale = "hamming", 50, 0.76, 0.02

    def __init__(self, encoder: Encoder, codebook: Array) -> None:
        self._encoder, self._codebook = encoder, codebook
        self.shard_type = HammingShard

    def variants_of(self, picture: Array) -> list[Array]:
        return list(
            _signs(
                np.array([_pooled(variant.embeddings) for variant in variants_of(picture, self._encoder)]),
                self._codebook,
            )
        )


class HammingShard(WordShard[Array]):
    def marked(self, page: int, box: Box) -> Array | None:
        return None if (word := self.word_under(page, box)) is None else np.array(self.arrays["codes"][word])

    def vote(self, example: Array, count: int, allowed: Array) -> Candidates:
        """Books that lie side by side are scanned in one call."""
        bounds, tables = self.arrays["words_by_page"][self.arrays["book_starts"]], [NO_CANDIDATES]
        for is_allowed, run in itertools.groupby(range(len(allowed)), allowed.__getitem__):
            first, end = bounds[(books := list(run))[0]], bounds[books[-1] + 1]
            if is_allowed and end > first:
                distances, rows = faiss.knn_hamming(
                    example[None], self.arrays["codes"][first:end], int(min(count, end - first))
                )
                tables.append(self.best_words(1 - distances[0] / BITS, rows[0] + first, count, allowed))
        return concatenate(tables)

    def verify(self, example: Array, candidates: Candidates) -> Verified:
        return self.word_hits(candidates.votes, candidates.places)


def _pooled(frames: Array) -> Array:
    """Average a word's frames in overlapping bins, so that all words have one size."""
    places = (np.arange(len(frames)) + 0.5) / len(frames) * _BINS - 0.5
    weights = np.exp(-0.5 * ((places - np.arange(_BINS)[:, None]) / _BIN_SPREAD) ** 2)
    return unit(unit(weights @ frames).ravel())


def _signs(descriptors: Array, codebook: Array) -> Array:
    return np.packbits((descriptors - codebook[0]) @ codebook[1:].T > 0, axis=1)
