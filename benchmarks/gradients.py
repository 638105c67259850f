"""Gradient frames, the baseline for scripts that the encoder never saw: which way the edges of the ink face."""

from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
from sklearn.decomposition import PCA

from bovw.arrays import Array, Box, unit
from bovw.geometry import FRAME_STEP, STRIP_HEIGHT
from bovw.kernels import kernel
from bovw.layout.views import PageImage, View
from bovw.published.words import words_of
from bovw.recognition import embeddings
from bovw.recognition.encoder import Encoder
from storage.annotations.boxes import read_words
from storage.encoders import shipped_encoder
from storage.sources.images import DecodeOptions
from storage.sources.reading import read_file
from wordspot.evaluation import average_precision, spelling_of

_ROWS, _DIRECTIONS = 7, 8
COLUMN_SIZE = _ROWS * _DIRECTIONS
_ROW_WEIGHTS = np.maximum(
    0, 1 - np.abs(np.linspace(5, STRIP_HEIGHT - 6, _ROWS)[:, None] - np.arange(STRIP_HEIGHT)) / 6
).astype(np.float32)


def gradient_columns(strip: Array) -> Array:
    """Return for each frame the square root of 8 signed orientations, pooled on 7 rows."""
    smooth = cv2.GaussianBlur(strip, (3, 3), 0)
    pooled = _pool(*cv2.spatialGradient(smooth))
    return np.sqrt(np.matmul(_ROW_WEIGHTS, pooled).reshape(-1, COLUMN_SIZE) * np.float32(1e-4))


@kernel
def _pool(across: Array, down: Array) -> Array:
    """Split each gradient between the axis and the diagonal that it lies between, and between two frames."""
    frames = across.shape[1] // FRAME_STEP
    pooled = np.zeros((frames + 2, STRIP_HEIGHT, _DIRECTIONS), np.float32)
    for column in range(across.shape[1]):
        place = (column + 0.5) / FRAME_STEP + 0.5
        frame = int(place)
        later = np.float32(place - frame)
        for row in range(STRIP_HEIGHT):
            x, y = across[row, column], down[row, column]
            wide, tall = abs(x), abs(y)
            if wide + tall < 40:
                continue
            axis = int(x < 0) if wide > tall else 2 + int(y < 0)
            diagonal = 4 + int(x < 0) + 2 * int(y < 0)
            straight, oblique = np.float32(abs(wide - tall)), np.float32(1.414 * min(wide, tall))
            pooled[frame, row, axis] += straight * (1 - later)
            pooled[frame, row, diagonal] += oblique * (1 - later)
            pooled[frame + 1, row, axis] += straight * later
            pooled[frame + 1, row, diagonal] += oblique * later
    return pooled[1:-1]


def _gradient_embeddings(columns: list[Array]) -> list[Array]:
    """Join five neighbouring columns, and keep the main axes, each divided by the fourth root of its variance."""
    joined = [np.hstack([np.pad(word, ((2, 2), (0, 0)))[n : n + len(word)] for n in range(5)]) for word in columns]
    axes = PCA(embeddings.SIZE, random_state=0).fit(np.vstack(joined[::5]))
    return [unit((word - axes.mean_) @ axes.components_.T / axes.explained_variance_**0.25) for word in joined]


def _mean_precision(words: list[Array], texts: Array) -> float:
    def cost(first: Array, second: Array) -> float:
        if not 0.7 < len(first) / len(second) < 1.43:
            return 1
        return (
            1
            - np.vdot(first, second[embeddings.pair_frames(first, second)]) / len(first)
            + 0.2 * abs(len(first) / len(second) - 1)
        )

    counts, scores = Counter(texts.tolist()), []
    repeated = [number for number, text in enumerate(texts) if counts[text] >= 5 and len(text) >= 3]
    for query in np.random.default_rng(0).permutation(repeated)[:100]:
        order = np.argsort([cost(words[query], word) for word in words])
        scores.append(average_precision(texts[order[order != query]] == texts[query], counts[texts[query]] - 1))
    return float(np.mean(scores))


def compare_frames(labelled_set: Path) -> dict[str, float]:
    """Return the mAP of each kind of frame under one plain, exhaustive alignment, with boxes given."""
    encoder, pages = Encoder(shipped_encoder()), defaultdict[str, dict[Box, str]](dict)
    for word in read_words(labelled_set / "truth.tsv", labelled=True):
        pages[word.page[0]][word.box] = spelling_of(word.text)
    columns, network, texts = [], [], []
    for file, labels in pages.items():
        found = words_of(
            PageImage(View.of(read_file(labelled_set / "pages" / file, DecodeOptions()).grey), list(labels)), encoder
        )
        boxes, page = (
            zip(*(found.arrays[f"words/{side}"].tolist() for side in "xywh"), strict=True),
            gradient_columns(found.ink),
        )
        texts += [labels.get(box, "") for box in boxes]
        columns += [page[first:end] for first, end in found.spans]
        network += [found.embeddings[first:end] for first, end in found.spans]
    kinds = {"Gradient frames": _gradient_embeddings(columns), "Network frames": network}
    return {kind: _mean_precision(words, np.array(texts)) for kind, words in kinds.items()}
