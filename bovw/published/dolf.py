"""Pratikakis and Zagoris: local features, four small codebooks in one hash, and a spatial nearest-neighbour search.

It embeddings for no lines and no words. A page is only brought to a standard size of writing.
"""

from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, Arrays, Box, Streamed
from bovw.index.postings import Postings, invert, spans_of
from bovw.layout.crops import clean_crop
from bovw.layout.ink import find_ink, resize
from bovw.layout.views import PageImage
from bovw.published.dolf_features import local_features
from bovw.published.dolf_matching import apart, near_hashes, nearest_neighbours, vote_for_cells
from bovw.published.keypoints import KeypointMethod, point_columns, points_in
from bovw.published.quantiser import decode_parts, distance_tables
from bovw.published.search import Engine, Shard, Verified
from bovw.search.matches import Candidates

_PROBES = 100
_MOST_QUERY_POINTS = 600
_ZOOMS = 1.17 ** np.arange(-3, 3)
"""At which a picture is tried."""
_PADDING, _BORDER = 16, 4
"""In pixels: around a picture, and around its keypoints."""
_RIM = 0.03
"""The share of a box's height, above and below, that mostly shows the neighbouring lines."""


class Patch(NamedTuple):
    """Keypoints about the middle of their box, at the standard size."""

    descriptors: Array
    points: Array
    size: Array


class Dolf(KeypointMethod):
    parts, centres = 4, 32

    def describe(self, image: PageImage) -> Arrays:
        ink = find_ink(image.view.pixels)
        points, descriptors = local_features(ink.pixels if ink else np.zeros((1, 1), np.uint8))
        zooms = np.array([(ink.zoom if ink else 1) / image.view.to_page[0, 0]], np.float32)
        return point_columns(points, descriptors) | {"zooms": zooms}

    def invert(self, shard: Arrays, vocabulary: Arrays) -> Streamed:
        hashes = shard["codes"] @ self.centres ** np.arange(3, -1, -1)
        return invert([(hashes, np.arange(len(hashes)))]).named("postings")

    def open(self, vocabulary: Arrays) -> DolfEngine:
        return DolfEngine()


class DolfEngine(Engine[Patch]):
    name, depth, even_score, score_scale = "dolf", 300, 0.73, 0.03
    candidates_a_hit = 4  # its votes are rough, and several cells often lead to one place

    def __init__(self) -> None:
        self.shard_type = DolfShard

    def variants_of(self, picture: Array) -> list[Patch]:
        if not (crop := clean_crop(picture)):
            return []
        patches = []
        for zoom in _ZOOMS:
            points, descriptors = local_features(np.pad(resize(crop.ink, zoom), _PADDING))
            if len(points) > 2:
                low, high = points.min(axis=0) - _BORDER, points.max(axis=0) + _BORDER
                patches.append(_patch(descriptors, points - (low + high) / 2, high - low))
        return patches


class DolfShard(Shard[Patch]):
    def marked(self, page: int, box: Box) -> Patch | None:
        x, y, width, height = np.multiply(box, self.arrays["zooms"][page])
        rows, points = points_in(self.arrays, page, (x, y + _RIM * height, width, (1 - 2 * _RIM) * height))
        descriptors, size = decode_parts(self.arrays["codes"][rows], self.codebook), np.array([width, height])
        return _patch(descriptors, points - size / 2 - (x, y), size) if len(rows) > 2 else None

    def vote(self, example: Patch, count: int, allowed: Array) -> Candidates:
        hashes, distances = near_hashes(distance_tables(example.descriptors, self.codebook), _PROBES)
        postings, weights = Postings.of(self.arrays, "postings"), np.exp(distances[:, :1] - distances).ravel()
        spans = spans_of(postings, hashes.ravel(), hashes.ravel() + 1)
        places, votes = vote_for_cells(*spans, weights, postings.positions, example.points, *self._page_map())
        return self.best(votes, places, places >> 32, count, allowed)

    def verify(self, example: Patch, candidates: Candidates) -> Verified:
        places, tables = np.sort(candidates.places), distance_tables(example.descriptors, self.codebook)
        found = nearest_neighbours(
            places, tables, example.points, example.size, self.arrays["codes"], *self._page_map()
        )
        kept = apart(found, places >> 32, example.size)
        boxes = np.column_stack([found[kept, 1:] - example.size / 2, np.tile(example.size, (len(kept), 1))])
        pages = places[kept] >> 32
        return self.verified(found[kept, 0], pages, np.rint(boxes / self.arrays["zooms"][pages, None]))

    def _page_map(self) -> tuple[Array, Array, Array]:
        return self.arrays["points_by_page"], self.arrays["points/x"], self.arrays["points/y"]


def _patch(descriptors: Array, points: Array, size: Array) -> Patch:
    step = len(points) // _MOST_QUERY_POINTS + 1
    return Patch(descriptors[::step], points[::step].astype(np.float32), size.astype(np.float32))
