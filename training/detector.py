"""Train the SVM that proposes text in photographs: `training/run --detector`."""

from pathlib import Path

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import SGDClassifier

from bovw.arrays import Array
from bovw.photographs.windows import Svm, windows_of
from training.faces import load_styles
from training.scenes import clutter, sign

_SIGNS, _SCENES, _ROUNDS = 12_000, 700, 3
_AXES, _LANDMARKS = 112, 900


def train_detector(target: Path, seed: int) -> None:
    """After each round, the clutter that passes for text joins the examples."""
    rng, styles = np.random.default_rng(seed), list(load_styles().values())

    def some(image: Array, rows: slice, count: int, svm: Svm | None = None) -> Array:
        windows, detailed = (array[rows] for array in windows_of(image))
        chosen = windows[detailed & (svm.margins(image)[rows] > -0.8) if svm else detailed]
        return chosen[rng.permutation(len(chosen))[:count]].reshape(-1, np.prod(windows.shape[2:]))

    middle, everywhere = slice(3, 4), slice(None)
    text = np.vstack([some(sign(styles, f"{seed}/{n}"), middle, 5) for n in range(_SIGNS)])
    other = np.vstack([some(sign(styles, f"{seed}/off/{n}", True), middle, 4) for n in range(_SIGNS // 4)])
    svm = None
    for turn in range(_ROUNDS):
        scenes = (clutter(f"{seed}/{turn}/{n}") for n in range(_SCENES))
        other = np.vstack([other, *(some(scene, everywhere, 60, svm) for scene in scenes)])
        svm = _fit(np.vstack([text, other]), np.repeat([1, -1], [len(text), len(other)]), seed)
    assert svm
    np.savez_compressed(target, allow_pickle=False, **svm._asdict())


def _fit(windows: Array, labels: Array, seed: int) -> Svm:
    """Nystroem's approximation of the kernel, and the hinge loss."""
    axes = PCA(_AXES, random_state=seed).fit(windows[::4])
    projection = axes.components_.T / axes.explained_variance_**0.25
    projection = (projection / np.sqrt(2 * (windows[::4] @ projection).var(axis=0).sum())).astype(np.float32)
    means = MiniBatchKMeans(_LANDMARKS, init="random", n_init=1, max_iter=3, random_state=seed)
    landmarks = means.fit(windows[::3] @ projection).cluster_centers_
    likeness = Svm(projection, landmarks, *np.zeros((2, 0))).likeness(windows)
    mean = likeness.mean(axis=0)
    likeness -= mean
    variances, directions = np.linalg.eigh(np.cov(likeness[::4].T))
    whitening = (directions / np.sqrt(variances + 1e-7) / np.sqrt(_LANDMARKS)).astype(np.float32)
    hinge = SGDClassifier(alpha=2e-6, max_iter=12, tol=None, average=len(labels) * 4, random_state=seed)
    hinge.fit(whitened := likeness @ whitening, labels)
    print(f"{len(labels):,} windows, {hinge.score(whitened, labels):.1%} right", flush=True)
    weights = (whitening @ hinge.coef_[0]).astype(np.float32)
    return Svm(projection, landmarks, weights, np.float32(hinge.intercept_ - mean @ weights))
