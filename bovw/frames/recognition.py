"""Read a page with the shallow network, and again with the deep one if that went badly."""

import numpy as np

from bovw.frames.encoder import Encoder
from bovw.frames.orientation import Read, legibility, read_upright
from bovw.layout.strips import Layout
from bovw.layout.views import Sheet

_EASY, _HARD = 0.8, 0.65
"""Legibilities by the shallow network. Most print lies above the first, and most handwriting below the second."""
_LEAST_STRETCH = 0.05
"""As a logarithm. Less is not worth cutting the strips again."""


def recognise(sheet: Sheet, encoder: Encoder) -> Read:
    read = read_upright(sheet, encoder)
    sureness = legibility(read.frames.readings, doubt=0)
    if not encoder.has_deep_network or sureness >= _EASY or not read.layout.strips:
        return read
    layout = read.layout
    # The stretch sets in gradually, so that like pages stay alike.
    share = np.interp(sureness, [_HARD, _EASY], [1, 0])
    stretch = encoder.stretch_for([strip.ink for strip in layout.strips], read.frames) ** float(share)
    if sheet.regions is None and abs(np.log(stretch)) > _LEAST_STRETCH:
        layout = Layout(layout.view, stretch=stretch)
    frames = encoder.encode([strip.ink for strip in layout.strips], deep=True)
    return Read(layout, frames, legibility(frames.readings), is_deep=True)
