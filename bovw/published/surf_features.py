"""Keypoints and descriptors of photographs, whatever their size, brightness and turn: SURF, or RootSIFT."""

from collections.abc import Callable

import cv2
import numpy as np

from bovw.arrays import Array, unit
from bovw.kernels import fast_kernel
from bovw.layout.ink import resize
from bovw.published.keypoints import root_sift

Detect = Callable[[Array, int], tuple[Array, Array]]
"""From an image and a count to the x and y of at most so many keypoints, and their descriptors."""

_PAD = 40
_MOST_SIDE = 2000
_ARCS, _WINDOW = 72, 12
_SAMPLES = 24
_BLUR = 1.0
_BLACK = 1.5
"""A grey level."""
_LEAST_LEVEL, _GREYS_A_LEVEL = 0.1, 70
"""Detail is divided by its local level, and drawn with this contrast."""
_SIFT_CONTRAST = 0.01
"""A quarter of OpenCV's default, for worn stone."""
_RADIUS, _REGION = 6, 5
"""In a keypoint's scales, as in Bay and others (2008): of the disc that gives its direction, and of a region."""
_SAMPLE_FALL, _REGION_FALL = 12.5, 112
"""Twice the variance of the weights of samples, and of regions, in square scales."""


def photograph_features(image: Array, side: int, count: int, detect: Detect) -> tuple[Array, Array, float]:
    """Resize to the area of a square of `side`. Return keypoints in the image's pixels, descriptors and the zoom."""
    zoom = min(side / image.size**0.5, _MOST_SIDE / max(image.shape))
    small = cv2.GaussianBlur(resize(image, zoom).astype(np.float32), (0, 0), _BLUR)
    # A turned picture comes with black corners, whose edges would be its strongest features.
    black = cv2.morphologyEx((small < _BLACK).view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5)))
    shown = (1 - cv2.dilate(black, np.ones((9, 9)))).astype(np.float32)

    def around(values: Array) -> Array:
        return np.asarray(cv2.blur(values, (side // 8,) * 2) / (cv2.blur(shown, (side // 8,) * 2) + 1e-6))

    detail = (small - around(small * shown)) * shown
    level = np.sqrt(np.maximum(around(detail**2), 0)) + 0.5 * detail.std() + _LEAST_LEVEL
    points, descriptors = detect(np.clip(128 + _GREYS_A_LEVEL * detail / level, 0, 255).astype(np.uint8), count)
    return (points + 0.5) / zoom, descriptors, zoom


def root_sift_features(image: Array, count: int) -> tuple[Array, Array]:
    """Large keypoints go first, as they outlast blur and shrinking."""
    found = cv2.SIFT.create(contrastThreshold=_SIFT_CONTRAST).detect(image, None)
    keypoints = sorted(found, key=lambda point: -point.response * point.size)[:count]
    return np.reshape([point.pt for point in keypoints], (-1, 2)), root_sift(image, keypoints)


def surf_features(image: Array, count: int) -> tuple[Array, Array]:
    """The detector is mahotas'. Its descriptors are not used, as half of them change when the image turns."""
    from mahotas.features.surf import interest_points  # OpenCV's builds refuse SURF, as patented

    padded = cv2.copyMakeBorder(image, _PAD, _PAD, _PAD, _PAD, cv2.BORDER_CONSTANT, value=(128,))
    points = interest_points(padded.astype(float), 4, 6, 1)
    points = points[np.argsort(-points[:, 3] * points[:, 2], kind="stable")[:count]]
    sums = _described(cv2.integral(padded), points)
    return points[:, [1, 0]] - _PAD, unit(np.sign(sums) * np.sqrt(np.abs(sums)))


@fast_kernel
def _haar(integral: Array, x: float, y: float, half: int) -> tuple[float, float]:
    column = min(max(int(x + 1), half), integral.shape[1] - 1 - half)
    row = min(max(int(y + 1), half), len(integral) - 1 - half)
    top, middle, bottom = integral[row - half], integral[row], integral[row + half]
    left, right = column - half, column + half
    corners = bottom[right] + bottom[left] - top[right] - top[left] - 2 * (bottom[column] - top[column])
    return float(corners), float(
        bottom[right] - bottom[left] + top[right] - top[left] - 2 * (middle[right] - middle[left])
    )


@fast_kernel
def _direction(integral: Array, x: float, y: float, scale: float, half: int) -> complex:
    """The longest sum of Haar responses within 60 degrees."""
    arcs = np.zeros(_ARCS, np.complex128)
    for down in range(-_RADIUS, _RADIUS + 1):
        for across in range(-_RADIUS, _RADIUS + 1):
            square = down * down + across * across
            if square <= _RADIUS**2:
                along, aside = _haar(integral, x + across * scale, y + down * scale, half)
                arc = int((np.arctan2(aside, along) / (2 * np.pi) + 1) * _ARCS) % _ARCS
                arcs[arc] += complex(along, aside) * np.exp(-square / _SAMPLE_FALL)
    best = 1e-9 + 0j
    for first in range(_ARCS):
        total = 0j
        for arc in range(first, first + _WINDOW):
            total += arcs[arc % _ARCS]
        best = total if abs(total) > abs(best) else best
    return best / abs(best)


@fast_kernel
def _described(integral: Array, points: Array) -> Array:
    """Sum Haar responses and their sizes, along and across the keypoint's direction, in 4 by 4 overlapping regions."""
    steps, middles = np.arange(_SAMPLES) - (_SAMPLES - 1) / 2, (np.arange(4) - 1.5) * _REGION
    weights = np.exp(-((steps - middles.reshape(4, 1)) ** 2) / _SAMPLE_FALL - middles.reshape(4, 1) ** 2 / _REGION_FALL)
    sums, responses = np.zeros((len(points), 4, 4, 4), np.float32), np.zeros((4, _SAMPLES, _SAMPLES))
    most = min(integral.shape) // 2 - 1
    for number in range(len(points)):
        y, x, scale = points[number, 0], points[number, 1], points[number, 2]
        turn, half = _direction(integral, x, y, scale, min(round(2 * scale), most)), min(round(scale), most)
        for row in range(_SAMPLES):
            for column in range(_SAMPLES):
                place = complex(steps[column], steps[row]) * turn * scale
                along, aside = _haar(integral, x + place.real, y + place.imag, half)
                response = complex(along, aside) * turn.conjugate()
                responses[0, row, column], responses[1, row, column] = response.real, abs(response.real)
                responses[2, row, column], responses[3, row, column] = response.imag, abs(response.imag)
        for kind in range(4):
            sums[number, :, :, kind] = weights @ responses[kind] @ weights.T
    return sums.reshape(len(points), 64)
