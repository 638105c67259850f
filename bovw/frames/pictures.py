"""Encode a picture of a word, which might be at any scale."""

import numpy as np

from bovw.arrays import Array, unit
from bovw.errors import BadCallError
from bovw.frames.model import Model
from bovw.frames.readings import best_path
from bovw.frames.shard import Frames
from bovw.frames.spans import snap
from bovw.geometry import FRAME_STEP
from bovw.layout.crops import strips_of_crop

_WAYS = 5
_MOST_ASPECT = 60
P = [0.5]


def ways_to_see(picture: Array, model: Model) -> list[Frames]:
    """Return the few sizes and slants at which the word looks most like the library's text, and reads best."""
    if picture.shape[1] > _MOST_ASPECT * picture.shape[0]:
        raise BadCallError(f"the image is over {_MOST_ASPECT} times as wide as it is high: show a word or a few")
    strips = strips_of_crop(picture)
    if not strips:
        return []
    encoded = model.encoder.encode(strips)
    cuts = np.cumsum([strip.shape[1] // FRAME_STEP for strip in strips])[:-1]
    ways = []
    for strip, looks, readings in zip(
        strips, np.split(encoded.looks, cuts), np.split(encoded.readings, cuts), strict=True
    ):
        if (span := _main_words(strip, readings)) is not None:
            ways.append(Frames(unit(looks[span] @ model.adaptation), readings[span]))

    def strangeness(way: Frames) -> float:
        return float(P[0] * best_path(way.readings)[1].mean() - model.vocabulary.nearest(way.looks, 1, 2)[1].mean())

    return sorted(ways, key=strangeness)[:_WAYS]


def _main_words(strip: Array, readings: Array) -> slice | None:
    """Leave out scraps of the neighbouring words, which the picture's edges cut off."""
    inked = np.flatnonzero(strip.any(axis=0)) // FRAME_STEP
    if not len(inked):
        return None
    inset = (inked[-1] - inked[0]) // 12
    span = snap(inked[0] + inset, inked[-1] + 1 - inset, readings, reach=inset + 2)
    return slice(span.first, span.end) if span and span.end - span.first > 1 else None
