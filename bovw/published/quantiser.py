"""Product quantisation of descriptors, by FAISS. A codebook has the shape (parts, centres, size of a part)."""

import faiss
import numpy as np

from bovw.arrays import Array

faiss.omp_set_num_threads(1)  # Dask and the server bring their own parallelism
_FILLER_SPREAD = 0.1
"""Of the random vectors that make up a sample smaller than the codebook."""


def fit_parts(descriptors: Array, parts: int, centres: int) -> Array:
    filler = np.random.default_rng(0).normal(
        0, _FILLER_SPREAD, (max(0, centres - len(descriptors)), descriptors.shape[1])
    )
    codebook = []
    for part in np.split(np.vstack([descriptors, filler]).astype(np.float32), parts, axis=1):
        means = faiss.Kmeans(part.shape[1], centres, niter=10, min_points_per_centroid=1, max_points_per_centroid=500)
        means.train(np.ascontiguousarray(part))
        codebook.append(means.centroids)
    return np.array(codebook)


def encode_parts(descriptors: Array, codebook: Array) -> Array:
    parts = zip(np.split(descriptors, len(codebook), axis=1), codebook, strict=True)
    nearest = [(part @ centres.T - 0.5 * (centres**2).sum(axis=1)).argmax(axis=1) for part, centres in parts]
    return np.column_stack(nearest).astype(np.uint8)


def decode_parts(codes: Array, codebook: Array) -> Array:
    parts, centres, size = codebook.shape
    rows = codebook.reshape(-1, size).take(codes + np.arange(parts) * centres, axis=0)
    return np.asarray(rows.reshape(len(codes), parts * size), np.float32)


def distance_tables(descriptors: Array, codebook: Array) -> Array:
    """Return the squared distance of each part of each descriptor from each of that part's centres."""
    parts = descriptors.reshape(len(descriptors), len(codebook), -1).transpose(1, 0, 2)
    tables = (parts**2).sum(axis=2)[..., None] - 2 * parts @ codebook.transpose(0, 2, 1)
    return np.ascontiguousarray((tables + (codebook**2).sum(axis=2)[:, None]).transpose(1, 0, 2), np.float32)
