"""Pratikakis and Zagoris: local features, four small codebooks in one hash, and a spatial nearest-neighbour search.

It looks for no lines and no words. A page is only brought to a standard size of writing.
"""

from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, Arrays, Box, Streamed
from bovw.layout.crops import clean_crop
from bovw.layout.ink import find_ink, resize
from bovw.layout.views import Sheet
from bovw.postings import Postings, invert, spans_of
from bovw.published.dolf_features import local_features
from bovw.published.dolf_matching import apart, near_hashes, nearest_neighbours, vote_for_cells
from bovw.published.keypoints import KeypointMethod, point_columns, points_in
from bovw.published.quantiser import decode_parts, distance_tables
from bovw.published.search import Engine, Shard

_PROBES = 100
_MOST_QUERY_POINTS = 600
_RIM = 0.03
"""The share of a box's height, above and below, that mostly shows the neighbouring lines."""


class Patch(NamedTuple):
    """Keypoints about the middle of their box, at the standard size."""

    descriptors: Array
    points: Array
    size: Array


class Dolf(KeypointMethod):
    parts, centres = 4, 32

    def describe(self, sheet: Sheet) -> Arrays:
        ink = find_ink(sheet.view.pixels)
        points, descriptors = local_features(ink.pixels if ink else np.zeros((1, 1), np.uint8))
        zooms = np.array([(ink.zoom if ink else 1) / sheet.view.to_page[0, 0]], np.float32)
        return point_columns(points, descriptors) | {"zooms": zooms}

    def invert(self, shard: Arrays, vocabulary: Arrays) -> Streamed:
        hashes = shard["codes"] @ self.centres ** np.arange(3, -1, -1)
        return invert([(hashes, np.arange(len(hashes)))]).named("postings")

    def open(self, vocabulary: Arrays) -> DolfEngine:
        return DolfEngine()


class DolfEngine(Engine[Patch]):
    name, depth, calibration = "dolf", 300, (0.73, 0.03)
    candidates_a_hit = 4  # its votes are rough, and several cells often lead to one place

    def shard(self, arrays: Arrays) -> DolfShard:
        return DolfShard(arrays)

    def ways_to_see(self, picture: Array) -> list[Patch]:
        if not (crop := clean_crop(picture)):
            return []
        patches = []
        for zoom in 1.17 ** np.arange(-3, 3):
            points, descriptors = local_features(np.pad(resize(crop.ink, zoom), 16))
            if len(points) > 2:
                low, high = points.min(axis=0) - 4, points.max(axis=0) + 4
                patches.append(_patch(descriptors, points - (low + high) / 2, high - low))
        return patches


class DolfShard(Shard[Patch]):
    def marked(self, page: int, box: Box) -> Patch | None:
        x, y, width, height = np.multiply(box, self.arrays["zooms"][page])
        rows, points = points_in(self.arrays, page, (x, y + _RIM * height, width, (1 - 2 * _RIM) * height))
        descriptors, size = decode_parts(self.arrays["codes"][rows], self.codebook), np.array([width, height])
        return _patch(descriptors, points - size / 2 - (x, y), size) if len(rows) > 2 else None

    def vote(self, example: Patch, count: int, allowed: Array) -> Array:
        hashes, distances = near_hashes(distance_tables(example.descriptors, self.codebook), _PROBES)
        postings, weights = Postings.of(self.arrays, "postings"), np.exp(distances[:, :1] - distances).ravel()
        spans = spans_of(postings.terms, postings.starts, hashes.ravel(), hashes.ravel() + 1)
        places, votes = vote_for_cells(*spans, weights, postings.positions, example.points, *self._ground())
        return self.best(votes, places, places >> 32, count, allowed)

    def verify(self, example: Patch, candidates: Array) -> Array:
        places, tables = np.sort(candidates[:, 2].astype(np.int64)), distance_tables(example.descriptors, self.codebook)
        found = nearest_neighbours(places, tables, example.points, example.size, self.arrays["codes"], *self._ground())
        kept = apart(found, places >> 32, example.size)
        boxes = np.column_stack([found[kept, 1:] - example.size / 2, np.tile(example.size, (len(kept), 1))])
        pages = places[kept] >> 32
        return self.hits(found[kept, 0], pages, np.rint(boxes / self.arrays["zooms"][pages, None]))

    def _ground(self) -> tuple[Array, Array, Array]:
        return self.arrays["points_by_page"], self.arrays["points/x"], self.arrays["points/y"]


def _patch(descriptors: Array, points: Array, size: Array) -> Patch:
    step = len(points) // _MOST_QUERY_POINTS + 1
    return Patch(descriptors[::step], points[::step].astype(np.float32), size.astype(np.float32))
