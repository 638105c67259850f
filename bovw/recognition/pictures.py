"""Encode a picture of a word, which might be at any scale."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, take
from bovw.errors import BadCallError
from bovw.geometry import FRAME_STEP
from bovw.index.positions import snap
from bovw.layout.crops import Crop, Cut, clean_crop
from bovw.recognition.encoder import Encoder
from bovw.recognition.orientation import legibility
from bovw.recognition.pages import PLAINLY_PRINT
from bovw.recognition.posteriors import best_path

_VARIANTS = 6
_SIZES = 1.22 ** np.arange(-2, 5)
"""A word with no tall letters is much smaller than its line."""
_SHIFTS = (-0.3, 0.3)
_MOST_ASPECT = 60
_LEANING, _UPRIGHT_SLANTS, _LEANING_SLANTS = 0.15, (0.0, 0.8), (0.0, 0.5, 0.9)
"""In columns for each row. A word says little of the slant of its page."""
_DOUBT_WEIGHT = 0.5
"""Of a frame's mean cost in nats, against the cosine with its nearest visual word."""
_INSET_PARTS, _LEAST_WORD = 12, 0.4
"""Scraps lie within one part in so many of each end, and the word fills this share of the ink."""


class Variant(NamedTuple):
    embeddings: Array
    posteriors: Array
    ink: Array
    """The part of the strip under those frames."""


class _Rated(NamedTuple):
    cost: float
    cut: Cut
    variant: Variant


def variants_of(picture: Array, encoder: Encoder, familiarity: Callable[[Array], float] = lambda _: 0) -> list[Variant]:
    """Return the few sizes and slants at which the word reads best, and its embeddings are most familiar."""
    if picture.shape[1] > _MOST_ASPECT * picture.shape[0]:
        raise BadCallError(f"the image is over {_MOST_ASPECT} times as wide as it is high: show a word or a few")

    def rate(cuts: list[Cut], by_hand: bool = False) -> list[_Rated]:
        return [
            _Rated(_DOUBT_WEIGHT * _doubt(variant) - familiarity(variant.embeddings), cut, variant)
            for cut, variant in (_encode(crop, cuts, encoder, by_hand) if crop and cuts else [])
        ]

    crop = clean_crop(picture)
    slants = _LEANING_SLANTS if crop and crop.lean > _LEANING else _UPRIGHT_SLANTS
    rough = _best(rate([Cut(size, 0, slant) for slant in slants for size in _SIZES]))
    if not rough:
        raise BadCallError("no writing was found in the image")
    shifted = rate([cut._replace(shift=shift * cut.size) for _, cut, _ in rough for shift in _SHIFTS])
    best = _best(rough + shifted)
    if crop and encoder.reads_hands and legibility(best[0].variant.posteriors, doubt=0) < PLAINLY_PRINT:
        best = _best(best + rate([rated.cut for rated in best], by_hand=True))
    return [rated.variant for rated in best]


def _best(rated: list[_Rated]) -> list[_Rated]:
    return sorted(rated, key=lambda one: one.cost)[:_VARIANTS]


def _doubt(variant: Variant) -> float:
    return float(best_path(variant.posteriors)[1].mean())


def _encode(crop: Crop, cuts: list[Cut], encoder: Encoder, by_hand: bool) -> list[tuple[Cut, Variant]]:
    strips, variants = [crop.strip(cut).ink for cut in cuts], []
    encoded, ends = encoder.encode(strips, by_hand), np.cumsum([strip.shape[1] // FRAME_STEP for strip in strips])
    for cut, strip, end in zip(cuts, strips, ends, strict=True):
        frames = take(encoded, slice(end - strip.shape[1] // FRAME_STEP, end))
        if span := _main_words(strip, frames.posteriors):
            ink = strip[:, span.start * FRAME_STEP : span.stop * FRAME_STEP]
            variants.append((cut, Variant(frames.embeddings[span], frames.posteriors[span], ink)))
    return variants


def _main_words(strip: Array, posteriors: Array) -> slice | None:
    """Leave out scraps of the neighbouring words, which the picture's edges cut off."""
    inked = np.flatnonzero(strip.any(axis=0)) // FRAME_STEP
    if not len(inked):
        return None
    inset = (inked[-1] - inked[0]) // _INSET_PARTS
    span = snap(inked[0] + inset, inked[-1] + 1 - inset, posteriors, reach=inset + 2)
    whole = span and span.end - span.first > max(1, _LEAST_WORD * (inked[-1] - inked[0]))
    return slice(span.first, span.end) if span and whole else None
