"""Encode a picture of a word, which might be at any scale."""

import numpy as np

from bovw.arrays import Array, unit
from bovw.errors import BadCallError
from bovw.frames.model import Model
from bovw.frames.readings import best_path
from bovw.frames.shard import Frames
from bovw.frames.spans import snap
from bovw.geometry import FRAME_STEP
from bovw.layout.crops import Crop, Cut, clean_crop

_WAYS = 6
_SIZES = 1.22 ** np.arange(-2, 5)
"""A word with no tall letters is much smaller than its line."""
_SHIFTS = (-0.3, 0.3)
_MOST_ASPECT = 60


def ways_to_see(picture: Array, model: Model) -> list[Frames]:
    """Return the few sizes and slants at which the word looks most like the library's text, and reads best."""
    if picture.shape[1] > _MOST_ASPECT * picture.shape[0]:
        raise BadCallError(f"the image is over {_MOST_ASPECT} times as wide as it is high: show a word or a few")
    crop = clean_crop(picture)
    if crop is None:
        return []
    slants = (0.0, 0.5, 0.9) if crop.lean > 0.15 else (0.0, 0.8)
    rough = _best_ways(crop, [Cut(size, 0, slant) for slant in slants for size in _SIZES], model)
    shifted = [cut._replace(shift=shift * cut.size) for _, cut, _ in rough for shift in _SHIFTS]
    return [way for _, _, way in sorted(rough + _best_ways(crop, shifted, model), key=lambda rated: rated[0])[:_WAYS]]


def _best_ways(crop: Crop, cuts: list[Cut], model: Model) -> list[tuple[float, Cut, Frames]]:
    strips, rated = [crop.strip(cut) for cut in cuts], []
    if not strips:
        return []
    encoded = model.encoder.encode(strips)
    ends = np.cumsum([strip.shape[1] // FRAME_STEP for strip in strips])
    for cut, strip, end in zip(cuts, strips, ends, strict=True):
        frames = slice(end - strip.shape[1] // FRAME_STEP, end)
        if span := _main_words(strip, encoded.readings[frames]):
            way = Frames(unit(encoded.looks[frames][span] @ model.adaptation), encoded.readings[frames][span])
            strangeness = 0.5 * best_path(way.readings)[1].mean() - model.vocabulary.nearest(way.looks, 1, 2)[1].mean()
            rated.append((float(strangeness), cut, way))
    return sorted(rated, key=lambda way: way[0])[:_WAYS]


def _main_words(strip: Array, readings: Array) -> slice | None:
    """Leave out scraps of the neighbouring words, which the picture's edges cut off."""
    inked = np.flatnonzero(strip.any(axis=0)) // FRAME_STEP
    if not len(inked):
        return None
    inset = (inked[-1] - inked[0]) // 12
    span = snap(inked[0] + inset, inked[-1] + 1 - inset, readings, reach=inset + 2)
    whole = span and span.end - span.first > max(1, 0.4 * (inked[-1] - inked[0]))
    return slice(span.first, span.end) if span and whole else None
