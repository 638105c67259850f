"""Find which way up a page is, by which way it reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, Box
from bovw.layout.crops import strips_in_photograph
from bovw.layout.ink import sideways_odds
from bovw.layout.strips import Layout
from bovw.layout.views import PageImage, View
from bovw.recognition.encoder import Encoded, Encoder
from bovw.recognition.posteriors import HYPHEN, best_path, letter_at, spikes

_PLAINLY_UPRIGHT = 0.45
_LEAST_GAIN, _LEAST_TURNED = 0.12, 0.4
"""A turn must read this much better, and this well, or pages in an unfamiliar hand would be turned at random."""
_DOUBT = 8
"""As many unsure letters are added to each count, so that a few lucky marks don't pass for text."""
_SAMPLE_STRIPS = 6
_SQUASHED, _STRETCHED = (0.2, 0.8), (1.25, 5)
"""Aspects of a file's pixels that are worth correcting."""
_LITTLE_DOUBT, _NO_MISREADING = 0.2, 0.9
_MAYBE_SIDEWAYS, _SURELY_SIDEWAYS, _LEAST_SIDEWAYS_STRIPS = 0.5, 2.5, 5
"""By `sideways_odds`."""
_SURE_MARGIN = 3
"""In nats, between a letter and the next likeliest."""


class Read(NamedTuple):
    layout: Layout
    frames: Encoded
    legibility: float
    by_hand: bool = False


def read_upright(image: PageImage, encoder: Encoder) -> Read:
    view, pixel_aspect = image.view, image.pixel_aspect
    best = _read(view, encoder, image.regions)
    if image.regions is not None:
        return best
    if any(low < pixel_aspect < high for low, high in (_SQUASHED, _STRETCHED)):  # a fax, or a false tag
        best = max(best, _read(view.squared(pixel_aspect), encoder), key=lambda read: read.legibility)
    # A word or two, read with no doubt at all, need not be enlarged and tried sideways.
    if best.legibility >= _PLAINLY_UPRIGHT or legibility(best.frames.posteriors, doubt=_LITTLE_DOUBT) > _NO_MISREADING:
        return best
    view, tries = best.layout.view, []
    if _reads_upside_down(best.layout, encoder):
        tries.append(_read(view.turned(2), encoder))
    if (odds := sideways_odds(view.pixels)) > _MAYBE_SIDEWAYS:
        layout = Layout(view.turned(1))
        tries.append(_read(view.turned(3 if _reads_upside_down(layout, encoder) else 1), encoder))
        if (
            odds > _SURELY_SIDEWAYS
            and len(tries[-1].layout.strips) > _LEAST_SIDEWAYS_STRIPS
            and tries[-1].legibility > best.legibility
        ):
            return tries[-1]
    turned = max(tries, key=lambda read: read.legibility, default=best)
    return turned if turned.legibility > max(best.legibility + _LEAST_GAIN, _LEAST_TURNED) else best


def legibility(posteriors: Array, doubt: float = _DOUBT) -> float:
    """Return the share of letters that the encoder is sure of."""
    sure = sure_letters(posteriors)
    return float(sure.sum() / (len(sure) + doubt)) if len(sure) else 0.0


def sure_letters(posteriors: Array) -> Array:
    """Return for each letter of the likeliest reading whether the encoder is sure of it."""
    tokens = best_path(posteriors)[0]
    letters = np.flatnonzero(tokens > HYPHEN)
    firsts = np.searchsorted(letters, np.intersect1d(spikes(tokens), letters))
    margins = (letter_at(posteriors, 1)[1] - letter_at(posteriors, 0)[1])[letters]
    return np.asarray(np.maximum.reduceat(margins, firsts) > _SURE_MARGIN)


def _read(view: View, encoder: Encoder, regions: Sequence[Box] | None = None) -> Read:
    layout = Layout(view) if regions is None else Layout(view, strips_in_photograph(view.pixels, regions))
    frames = encoder.encode([strip.ink for strip in layout.strips])
    return Read(layout, frames, legibility(frames.posteriors))


def _reads_upside_down(layout: Layout, encoder: Encoder) -> bool:
    sample = sorted((strip.ink for strip in layout.strips), key=lambda ink: -int(ink.sum()))[:_SAMPLE_STRIPS]
    upright, flipped = (
        legibility(encoder.encode([ink[::step, ::step] for ink in sample]).posteriors) for step in (1, -1)
    )
    return flipped > upright
