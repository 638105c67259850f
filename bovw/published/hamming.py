"""Lakshmi and Babu (2019): convolutional features of the whole word, PCA, binary codes, Hamming distance."""

import itertools

import faiss
import numpy as np

from bovw.arrays import Array, Arrays, Box, unit
from bovw.frames import looks
from bovw.frames.encoder import Encoder
from bovw.frames.pictures import ways_to_see
from bovw.layout.views import Sheet
from bovw.published.coded import CodedMethod
from bovw.published.search import Engine
from bovw.published.words import WordShard, words_of

BITS = 512
_BINS, _COMPONENTS = 12, 256
_SIZE = _BINS * looks.SIZE
_PRIOR_WORDS = 200


class Hamming(CodedMethod):
    def describe(self, sheet: Sheet) -> Arrays:
        words = words_of(sheet, self.encoder)
        pooled = [_pooled(words.looks[first:end]) for first, end in words.spans]
        return words.arrays | {"descriptors": np.array(pooled, np.float16).reshape(-1, _SIZE)}

    def fit_codebook(self, descriptors: Array) -> Array:
        """Return the mean, and below it a direction for each bit.

        The bits mix the principal components at random, as one bit for each would give the weak ones equal say.
        """
        mean = descriptors.sum(axis=0) / (len(descriptors) + 10)
        # Until there are enough words to tell, neighbouring bins are taken to be alike.
        prior = np.kron(0.5 ** np.abs(np.subtract.outer(range(_BINS), range(_BINS))), np.eye(looks.SIZE)) / _SIZE
        variances, axes = np.linalg.eigh((descriptors - mean).T @ (descriptors - mean) + _PRIOR_WORDS * prior)
        components = (axes * (variances / variances[-1]) ** -0.1)[:, -_COMPONENTS:]
        mixing = np.linalg.qr(np.random.default_rng(0).normal(size=(BITS, _COMPONENTS)))[0]
        return np.vstack([mean, mixing @ components.T])

    def encode(self, descriptors: Array, codebook: Array) -> Array:
        return _signs(descriptors, codebook)

    def open(self, vocabulary: Arrays) -> HammingEngine:
        return HammingEngine(self.encoder, vocabulary["codebook"].astype(np.float32))


class HammingEngine(Engine[Array]):
    name, depth, calibration = "hamming", 50, (0.76, 0.02)

    def __init__(self, encoder: Encoder, codebook: Array) -> None:
        self._encoder, self._codebook = encoder, codebook

    def shard(self, arrays: Arrays) -> HammingShard:
        return HammingShard(arrays)

    def ways_to_see(self, picture: Array) -> list[Array]:
        return list(
            _signs(np.array([_pooled(way.looks) for way in ways_to_see(picture, self._encoder)]), self._codebook)
        )


class HammingShard(WordShard[Array]):
    def marked(self, page: int, box: Box) -> Array | None:
        return None if (word := self.word_under(page, box)) is None else np.array(self.arrays["codes"][word])

    def vote(self, example: Array, count: int, allowed: Array) -> Array:
        """Books that lie side by side are scanned in one call."""
        bounds, tables = self.arrays["words_by_page"][self.arrays["book_starts"]], [np.zeros((0, 3))]
        for is_allowed, run in itertools.groupby(range(len(allowed)), allowed.__getitem__):
            first, end = bounds[(books := list(run))[0]], bounds[books[-1] + 1]
            if is_allowed and end > first:
                distances, rows = faiss.knn_hamming(
                    example[None], self.arrays["codes"][first:end], int(min(count, end - first))
                )
                tables.append(self.best_words(1 - distances[0] / BITS, rows[0] + first, count, allowed))
        return np.vstack(tables)

    def verify(self, example: Array, candidates: Array) -> Array:
        return self.word_hits(candidates[:, 0], candidates[:, 2].astype(int))


def _pooled(frames: Array) -> Array:
    """Average a word's frames in overlapping bins, so that all words have one size."""
    places = (np.arange(len(frames)) + 0.5) / len(frames) * _BINS - 0.5
    weights = np.exp(-0.5 * ((places - np.arange(_BINS)[:, None]) / 0.5) ** 2)
    return unit(unit(weights @ frames).ravel())


def _signs(descriptors: Array, codebook: Array) -> Array:
    return np.packbits((descriptors - codebook[0]) @ codebook[1:].T > 0, axis=1)
