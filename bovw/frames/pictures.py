"""Encode a picture of a word, which might be at any scale."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array
from bovw.errors import BadCallError
from bovw.frames.encoder import Encoder
from bovw.frames.readings import best_path
from bovw.frames.spans import snap
from bovw.geometry import FRAME_STEP
from bovw.layout.crops import Crop, Cut, clean_crop

_WAYS = 6
_SIZES = 1.22 ** np.arange(-2, 5)
"""A word with no tall letters is much smaller than its line."""
_SHIFTS = (-0.3, 0.3)
_MOST_ASPECT = 60


class Way(NamedTuple):
    looks: Array
    readings: Array
    ink: Array
    """The part of the strip under those frames."""


def ways_to_see(picture: Array, encoder: Encoder, familiarity: Callable[[Array], float] = lambda _: 0) -> list[Way]:
    """Return the few sizes and slants at which the word reads best, and its looks are most familiar."""
    if picture.shape[1] > _MOST_ASPECT * picture.shape[0]:
        raise BadCallError(f"the image is over {_MOST_ASPECT} times as wide as it is high: show a word or a few")

    def rate(cuts: list[Cut]) -> list[tuple[float, Cut, Way]]:
        ways = _ways(crop, cuts, encoder) if crop and cuts else []
        rated = [
            (0.5 * float(best_path(way.readings)[1].mean()) - familiarity(way.looks), cut, way) for cut, way in ways
        ]
        return sorted(rated, key=lambda way: way[0])[:_WAYS]

    crop = clean_crop(picture)
    slants = (0.0, 0.5, 0.9) if crop and crop.lean > 0.15 else (0.0, 0.8)
    rough = rate([Cut(size, 0, slant) for slant in slants for size in _SIZES])
    if not rough:
        raise BadCallError("no writing was found in the image")
    shifted = rate([cut._replace(shift=shift * cut.size) for _, cut, _ in rough for shift in _SHIFTS])
    return [way for _, _, way in sorted(rough + shifted, key=lambda rated: rated[0])[:_WAYS]]


def _ways(crop: Crop, cuts: list[Cut], encoder: Encoder) -> list[tuple[Cut, Way]]:
    strips, ways = [crop.strip(cut).ink for cut in cuts], []
    encoded, ends = encoder.encode(strips), np.cumsum([strip.shape[1] // FRAME_STEP for strip in strips])
    for cut, strip, end in zip(cuts, strips, ends, strict=True):
        frames = slice(end - strip.shape[1] // FRAME_STEP, end)
        if span := _main_words(strip, encoded.readings[frames]):
            ink = strip[:, span.start * FRAME_STEP : span.stop * FRAME_STEP]
            ways.append((cut, Way(encoded.looks[frames][span], encoded.readings[frames][span], ink)))
    return ways


def _main_words(strip: Array, readings: Array) -> slice | None:
    """Leave out scraps of the neighbouring words, which the picture's edges cut off."""
    inked = np.flatnonzero(strip.any(axis=0)) // FRAME_STEP
    if not len(inked):
        return None
    inset = (inked[-1] - inked[0]) // 12
    span = snap(inked[0] + inset, inked[-1] + 1 - inset, readings, reach=inset + 2)
    whole = span and span.end - span.first > max(1, 0.4 * (inked[-1] - inked[0]))
    return slice(span.first, span.end) if span and whole else None
