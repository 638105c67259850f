"""Shekhar and Jawahar (2012): Harris corners, upright SIFT, tf-idf, spatial verification, and re-ranking by matches."""

from typing import NamedTuple

import cv2
import numpy as np

from bovw.arrays import Array, Arrays, Box, Streamed, unit
from bovw.geometry import FRAME_STEP
from bovw.index.postings import Postings, invert, spans_of
from bovw.index.vocabulary import ParallelMap, Vocabulary, branching_for
from bovw.kernels import kernel
from bovw.layout.views import PageImage
from bovw.method import Size
from bovw.published.keypoints import KeypointMethod, fit_tree, mutual_matches, root_sift, visual_words
from bovw.published.quantiser import decode_parts
from bovw.published.search import Engine, Verified
from bovw.published.words import WordShard, words_of
from bovw.recognition.encoder import Encoder
from bovw.recognition.pictures import variants_of
from bovw.search.matches import Candidates

STEPS = ("tf-idf", "spatial verification", "re-ranking")
_SCALE = 3.5
"""SIFT's window is six times this, in the pixels of a strip."""
_HARRIS_K, _CORNER = 0.04, 2e-4
"""Harris's usual constant, and the least response of a corner."""
_MOST_CORNERS = 400
_PARTS = 3
_PROBES, _BEAM = 3, 4
_PROBE_FALL = 30
"""A further leaf's share falls by a factor e for each 1/30 that its cosine is below the nearest one's."""
_PART_REACH = 0.6
"""From a part's middle, in parts."""
_LEAST_COSINE = 0.8
_RIM = 12
_HISTOGRAM_WEIGHT = 0.3
"""Of the earlier score, beside the total score of the matches."""


class Word(NamedTuple):
    descriptors: Array
    places: Array
    """How far along the word each keypoint lies, from 0 to 255."""


class Sift(KeypointMethod):
    def describe(self, image: PageImage) -> Arrays:
        found = words_of(image, self.encoder)
        words = [_described(found.ink[:, first:end]) for first, end in found.spans * FRAME_STEP]
        return found.arrays | {
            "words/points": np.array([len(word.places) for word in words], np.uint16),
            "points/place": np.concatenate([np.zeros(0, np.uint8), *(word.places for word in words)]),
            "descriptors": np.vstack([np.zeros((0, 128)), *(word.descriptors for word in words)]).astype(np.float16),
        }

    def fit_vocabulary(self, sample: Arrays, size: Size, spread: ParallelMap) -> Arrays:
        return fit_tree(sample, branching_for(size.words), spread)

    def invert(self, shard: Arrays, vocabulary: Arrays) -> Streamed:
        terms, counts = visual_words(shard, vocabulary), shard["words/points"]
        words = np.repeat(np.arange(len(counts)), counts)
        pairs, repeats = np.unique(words << 16 | terms, return_counts=True)
        squares = np.bincount(pairs >> 16, repeats * vocabulary["word_weights"][pairs & 65535] ** 2, len(counts))
        lengths = np.sqrt(squares + 1e-9).astype(np.float32)
        return {**invert([(terms, words)]).named("postings"), "terms": terms.astype(np.uint16), "lengths": lengths}

    def open(self, vocabulary: Arrays) -> SiftEngine:
        return SiftEngine(self.encoder, vocabulary)


class SiftEngine(Engine[Word]):
    name, depth, even_score, score_scale = "sift", 150, 0.7, 0.05

    def __init__(self, encoder: Encoder, vocabulary: Arrays) -> None:
        self._encoder, self.tree, self.weights = encoder, Vocabulary.of(vocabulary), vocabulary["word_weights"]
        self.shard_type = SiftShard
        self.steps = len(STEPS)
        """How many of `STEPS` to take; fewer show what each gains."""

    def shard(self, arrays: Arrays) -> SiftShard:
        return SiftShard(arrays, self)

    def variants_of(self, picture: Array) -> list[Word]:
        return [
            word for variant in variants_of(picture, self._encoder) if len((word := _described(variant.ink)).places)
        ]


class SiftShard(WordShard[Word]):
    def __init__(self, arrays: Arrays, engine: SiftEngine) -> None:
        super().__init__(arrays)
        self._engine, self._starts = engine, np.concatenate([[0], np.cumsum(arrays["words/points"], dtype=np.int64)])

    def marked(self, page: int, box: Box) -> Word | None:
        if (word := self.word_under(page, box)) is None or not self.arrays["words/points"][word]:
            return None
        rows = slice(*self._starts[word : word + 2])
        return Word(
            unit(decode_parts(self.arrays["codes"][rows], self.codebook)), self.arrays["points/place"][rows].copy()
        )

    def vote(self, example: Word, count: int, allowed: Array) -> Candidates:
        """The cosine of tf-idf vectors, with the square root of each count."""
        weights, postings = self._histograms(example)[0], Postings.of(self.arrays, "postings")
        terms = np.flatnonzero(weights)
        spans = spans_of(postings, terms, terms + 1)
        sums = _tf_idf(*spans, postings.positions, weights[terms] * self._engine.weights[terms], len(self._starts) - 1)
        return self.best_words(sums / self.arrays["lengths"], np.arange(len(sums)), count, allowed)

    def verify(self, example: Word, candidates: Candidates) -> Verified:
        words, scores = candidates.places, candidates.votes
        stored = self._starts[words], self._starts[words + 1], self.arrays["points/place"]
        if self._engine.steps > 1:
            parts = _by_parts(self._histograms(example)[1:], self._engine.weights, *stored, self.arrays["terms"])
            scores = (scores + 2 * parts) / 3
        if self._engine.steps > 2:
            scores = (
                _total_scores(*example[:2], self.codebook, *stored, self.arrays["codes"]) + _HISTOGRAM_WEIGHT * scores
            )
        return self.word_hits(scores, words)

    def _histograms(self, word: Word) -> Array:
        """Return unit tf-idf vectors of the word and of its parts. A keypoint also counts towards nearby leaves."""
        terms, cosines = self._engine.tree.nearest(word.descriptors, _PROBES, _BEAM)
        shares, size = np.exp(_PROBE_FALL * (cosines - cosines[:, :1])), len(self._engine.weights)
        within = [np.ones(len(terms), bool), *(_in_part(word.places, part) for part in range(_PARTS))]
        counts = [np.bincount(terms[rows].ravel(), shares[rows].ravel(), size) for rows in within]
        return unit(np.sqrt(counts) * self._engine.weights)


def _described(ink: Array) -> Word:
    """Each word is described alone, so that its neighbours don't show in its descriptors."""
    image = cv2.copyMakeBorder(ink, 0, 0, _RIM, _RIM, cv2.BORDER_CONSTANT, value=(0,))
    corners = cv2.cornerHarris(cv2.GaussianBlur(image, (3, 3), 0), blockSize=3, ksize=3, k=_HARRIS_K)
    rows, columns = np.nonzero((corners >= cv2.dilate(corners, np.ones((3, 3), np.uint8))) & (corners > _CORNER))
    kept = np.argsort(-corners[rows, columns], kind="stable")[:_MOST_CORNERS]
    rows, columns = rows[kept], columns[kept]
    keypoints = [cv2.KeyPoint(x, y, _SCALE, 0) for x, y in zip(columns.tolist(), rows.tolist(), strict=True)]
    places = np.clip((columns - _RIM) * 256 // ink.shape[1], 0, 255).astype(np.uint8)
    return Word(root_sift(image, keypoints), places)


@kernel
def _in_part(places: Array, part: int) -> Array:
    """Parts overlap a little, so that a keypoint on a border counts wherever it falls."""
    return np.asarray(np.abs(places / 256 * _PARTS - part - 0.5) < _PART_REACH)


@kernel
def _tf_idf(firsts: Array, ends: Array, words: Array, weights: Array, count: int) -> Array:
    sums = np.zeros(count)
    for term in range(len(weights)):
        repeats = 0
        for posting in range(firsts[term], ends[term]):
            repeats += 1
            if posting + 1 == ends[term] or words[posting + 1] != words[posting]:
                sums[words[posting]] += weights[term] * np.sqrt(repeats)
                repeats = 0
    return sums


@kernel
def _by_parts(histograms: Array, weights: Array, firsts: Array, ends: Array, places: Array, terms: Array) -> Array:
    """Return the mean cosine of each part of a word with the same part of the query."""
    scores, counts = np.zeros(len(firsts)), np.zeros(len(weights))
    for word in range(len(firsts)):
        rows = slice(firsts[word], ends[word])
        for part in range(_PARTS):
            own, product, square = terms[rows][_in_part(places[rows], part)], 0.0, 1e-9
            for term in own:
                counts[term] += 1
            for term in own:
                value, counts[term] = np.sqrt(counts[term]) * weights[term], 0
                product, square = product + value * histograms[part, term], square + value * value
            scores[word] += product / np.sqrt(square) / _PARTS
    return scores


@kernel
def _total_scores(
    query: Array, query_places: Array, codebook: Array, firsts: Array, ends: Array, places: Array, codes: Array
) -> Array:
    """Matches over the keypoints of both words, for the whole words, plus the mean of the same for their parts."""
    parts, centres, size = codebook.shape
    products = np.zeros((parts, centres, len(query)), np.float32)
    for part in range(parts):
        products[part] = codebook[part] @ np.ascontiguousarray(query[:, part * size : (part + 1) * size].T)
    scores = np.zeros(len(firsts))
    for word in range(len(firsts)):
        own = places[firsts[word] : ends[word]]
        cosines = np.zeros((len(own), len(query)), np.float32)
        for point in range(len(own)):
            row = cosines[point]
            for part in range(parts):
                product = products[part, codes[firsts[word] + point, part]]
                for column in range(len(query)):
                    row[column] += product[column]
        scores[word] = len(mutual_matches(cosines, _LEAST_COSINE)) / (len(own) + len(query))
        for part in range(_PARTS):
            within = np.ascontiguousarray(cosines[_in_part(own, part)][:, _in_part(query_places, part)])
            scores[word] += len(mutual_matches(within, _LEAST_COSINE)) / max(1, sum(within.shape)) / _PARTS
    return scores
