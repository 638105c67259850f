"""Whole photographs of inscriptions, found from a part: SURF, visual words and geometric verification."""

from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, Arrays, Box, Streamed, unit
from bovw.index.postings import Postings, count_below, invert, spans_of
from bovw.index.vocabulary import ParallelMap, Vocabulary, branching_for
from bovw.kernels import kernel
from bovw.layout.views import PageImage
from bovw.method import Size
from bovw.published.keypoints import KeypointMethod, fit_tree, mutual_matches, point_columns, points_in, visual_words
from bovw.published.quantiser import decode_parts, distance_tables
from bovw.published.search import Engine, Shard, Verified
from bovw.published.surf_features import Detect, photograph_features, root_sift_features, surf_features
from bovw.search.matches import Candidates

_SIDE, _POINTS = 640, 1300
_QUERY_SIDES, _QUERY_POINTS = (260, 460), 500
"""A query may show a small part of a photograph or all of it, so it is tried at two sizes."""
_PROBES, _BEAM = 12, 4
_POINTS_A_WORD = 30
"""The vocabulary is sized as for one word in so many keypoints."""
_POINTS_PRIOR = 50
"""Added to a photograph's keypoints, so that a nearly empty one doesn't win."""
_LEAST_COSINE = 0.5
_LEAST_EXTENT, _MOST_EXTENT = 60, 4000
"""Of the query, in the pixels of the resized photograph."""
_SHARPNESS = 45.0
_TOLERANCE = 6
"""How far a match may miss, in the pixels of the resized photograph."""
_MOST_MATCHES, _MOST_SEEDS = 150, 60


class Part(NamedTuple):
    descriptors: Array
    points: Array
    size: Array


class Surf(KeypointMethod):
    name, detect = "surf", staticmethod(surf_features)

    def describe(self, image: PageImage) -> Arrays:
        points, descriptors, zoom = photograph_features(image.view.pixels, _SIDE, _POINTS, self.detect)
        zooms = np.array([zoom / image.view.to_page[0, 0]], np.float32)
        return point_columns(image.view.on_page(points), descriptors) | {"zooms": zooms}

    def fit_vocabulary(self, sample: Arrays, size: Size, spread: ParallelMap) -> Arrays:
        return fit_tree(sample, branching_for(size.pages * _POINTS // _POINTS_A_WORD), spread)

    def invert(self, shard: Arrays, vocabulary: Arrays) -> Streamed:
        return invert([(visual_words(shard, vocabulary), np.arange(len(shard["codes"])))]).named("postings")

    def open(self, vocabulary: Arrays) -> PhotographEngine:
        return PhotographEngine(self.name, self.detect, vocabulary)


class RootSift(Surf):
    name, detect = "rootsift", staticmethod(root_sift_features)


class PhotographEngine(Engine[Part]):
    depth, even_score, score_scale = 20, 12, 2

    def __init__(self, name: str, detect: Detect, vocabulary: Arrays) -> None:
        self.name, self._detect, self._tree = name, detect, Vocabulary.of(vocabulary)
        self.shard_type = PhotographShard

    def shard(self, arrays: Arrays) -> PhotographShard:
        return PhotographShard(arrays, self._tree)

    def variants_of(self, picture: Array) -> list[Part]:
        size = np.array(picture.shape[::-1])
        variants = (photograph_features(picture, side, _QUERY_POINTS, self._detect) for side in _QUERY_SIDES)
        return [Part(descriptors, points, size) for points, descriptors, _ in variants if len(points) > 2]


class PhotographShard(Shard[Part]):
    """A candidate's place is its page."""

    def __init__(self, arrays: Arrays, tree: Vocabulary) -> None:
        super().__init__(arrays)
        self._tree = tree

    def marked(self, page: int, box: Box) -> Part | None:
        rows, points = points_in(self.arrays, page, box)
        descriptors = unit(decode_parts(self.arrays["codes"][rows], self.codebook))
        return Part(descriptors, points - box[:2], np.array(box[2:])) if len(rows) > 2 else None

    def vote(self, example: Part, count: int, allowed: Array) -> Candidates:
        leaves = self._tree.nearest(example.descriptors, _PROBES, _BEAM)[0].ravel()
        postings, bounds = Postings.of(self.arrays, "postings"), self.arrays["points_by_page"]
        spans = spans_of(postings, leaves, leaves + 1)
        tables = distance_tables(example.descriptors, self.codebook)
        votes = _vote(*spans, postings.positions, tables, self.arrays["codes"], bounds) / np.sqrt(
            np.diff(bounds) + _POINTS_PRIOR
        )
        return self.best(votes, np.arange(len(votes)), np.arange(len(votes)), count, allowed)

    def verify(self, example: Part, candidates: Candidates) -> Verified:
        """The score is the number of matches that agree on one turn, scale and shift."""
        scores, pages, boxes = [], [], []
        for page in candidates.places:
            rows, points = points_in(self.arrays, page, (0, 0, 65536, 65536))
            cosines = example.descriptors @ unit(decode_parts(self.arrays["codes"][rows], self.codebook)).T
            ours, theirs = mutual_matches(cosines, _LEAST_COSINE).T
            best, zoom = (
                np.argsort(-cosines[ours, theirs], kind="stable")[:_MOST_MATCHES],
                float(self.arrays["zooms"][page]),
            )
            pairs = example.points[ours[best]] @ (1, 1j), points[theirs[best]] @ (1, 1j)
            agreeing, turn, shift = _agreement(pairs[0], pairs[1], _TOLERANCE / zoom, zoom * np.hypot(*example.size))
            if agreeing > 2:
                places = example.points @ (1, 1j) * turn + shift
                low, high = (np.array([extreme(places.real), extreme(places.imag)]).clip(0) for extreme in (min, max))
                scores.append(agreeing)
                pages.append(page)
                boxes.append(np.rint([*low, *(high - low)]))
        return self.verified(np.array(scores), np.array(pages, np.int64), np.array(boxes))


@kernel
def _vote(firsts: Array, ends: Array, rows: Array, tables: Array, codes: Array, pages: Array) -> Array:
    """Each keypoint votes once for each photograph, the more the nearer its best match there."""
    votes, bests, probes = np.zeros(len(pages) - 1), np.zeros(len(pages) - 1), len(firsts) // len(tables)
    for point in range(len(tables)):
        bests[:] = 0
        for entry in range(point * probes, (point + 1) * probes):
            for row in rows[firsts[entry] : ends[entry]]:
                distance, page = 0.0, count_below(pages, row + 1) - 1
                for part in range(codes.shape[1]):
                    distance += tables[point, part, codes[row, part]]
                bests[page] = max(bests[page], np.exp(-_SHARPNESS * distance))
        votes += bests
    return votes


@kernel
def _agreement(ours: Array, theirs: Array, tolerance: float, extent: float) -> tuple[int, complex, complex]:
    """Points are complex numbers. Try the map that each pair of the best matches gives, and keep the most agreed.

    A map that would shrink the query's `extent` to a speck, or spread it far beyond the photograph, is no answer.
    """
    most, best_turn, best_shift = 0, 1 + 0j, 0j
    for second in range(min(len(ours), _MOST_SEEDS)):
        for first in range(second):
            if abs(theirs[first] - theirs[second]) < 3 * tolerance or ours[first] == ours[second]:
                continue
            turn = (theirs[first] - theirs[second]) / (ours[first] - ours[second])
            shift, agreeing = theirs[first] - turn * ours[first], 0
            for match in range(len(ours) if _LEAST_EXTENT < abs(turn) * extent < _MOST_EXTENT else 0):
                miss = turn * ours[match] + shift - theirs[match]
                agreeing += miss.real**2 + miss.imag**2 < tolerance**2
            if agreeing > most:
                most, best_turn, best_shift = agreeing, turn, shift
    return most, best_turn, best_shift
