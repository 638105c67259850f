"""What the keypoint methods share: SIFT descriptors, the vocabulary over their codes, and matching."""

from collections.abc import Sequence

import cv2
import numpy as np

from bovw.arrays import Array, Arrays, unit
from bovw.index.postings import rarity
from bovw.index.vocabulary import SAMPLES_A_LEAF, Decode, ParallelMap, Vocabulary, train_vocabulary
from bovw.kernels import kernel
from bovw.published.coded import CodedMethod
from bovw.published.quantiser import decode_parts, encode_parts, fit_parts


class KeypointMethod(CodedMethod):
    """Its pages have a table of `points`, and a descriptor for each."""

    parts, centres = 16, 256

    def fit_codebook(self, descriptors: Array) -> Array:
        return fit_parts(descriptors, self.parts, self.centres)

    def encode(self, descriptors: Array, codebook: Array) -> Array:
        return encode_parts(descriptors, codebook)


def root_sift(image: Array, keypoints: Sequence[cv2.KeyPoint]) -> Array:
    """Square roots of SIFT's histograms, whose cosine is the Hellinger kernel."""
    described = cv2.SIFT.create().compute(image, keypoints)[1] if len(keypoints) else np.zeros((0, 128))
    return unit(np.sqrt(described))


def fit_tree(sample: Arrays, branching: int, spread: ParallelMap) -> Arrays:
    codes = sample["codes"][:: len(sample["codes"]) // (2 * SAMPLES_A_LEAF * branching**2) + 1]
    tree = train_vocabulary(codes, decode := _decoder(sample), branching, spread)
    return tree.named() | {"word_weights": rarity(tree.leaves_of(codes, decode, 2), len(tree))}


def visual_words(shard: Arrays, vocabulary: Arrays) -> Array:
    return Vocabulary.of(vocabulary).leaves_of(shard["codes"], _decoder(shard), 2)


def _decoder(arrays: Arrays) -> Decode:
    codebook = arrays["codebook"].astype(np.float32)
    return lambda codes: unit(decode_parts(codes, codebook))


def point_columns(points: Array, descriptors: Array) -> Arrays:
    x, y = np.rint(points).clip(0, 65535).astype(np.uint16).T
    return {"points/x": x, "points/y": y, "descriptors": descriptors.astype(np.float16)}


def points_in(arrays: Arrays, page: int, box: Sequence[float]) -> tuple[Array, Array]:
    """Return the rows and the places of a page's keypoints that lie in a box."""
    rows = np.arange(*arrays["points_by_page"][page : page + 2])
    points = np.column_stack([arrays["points/x"][rows], arrays["points/y"][rows]]).astype(float)
    inside = ((points >= box[:2]) & (points < np.add(box[:2], box[2:]))).all(axis=1)
    return rows[inside], points[inside]


@kernel
def mutual_matches(cosines: Array, least: float) -> Array:
    """Return the pairs of rows and columns that are each other's nearest, and near enough."""
    best_rows, bests = np.zeros(cosines.shape[1], np.int64), np.full(cosines.shape[1], least, np.float32)
    best_columns = np.full(len(cosines), -1)
    for row in range(len(cosines)):
        best = least
        for column in range(cosines.shape[1]):
            if cosines[row, column] > best:
                best, best_columns[row] = cosines[row, column], column
            if cosines[row, column] > bests[column]:
                bests[column], best_rows[column] = cosines[row, column], row
    rows = np.array([row for row, column in enumerate(best_columns) if column >= 0 and best_rows[column] == row])
    return np.column_stack((rows, best_columns[rows]))
