"""Read a page with the small network, and as handwriting if that went badly."""

import numpy as np

from bovw.arrays import Array
from bovw.layout.strips import Layout
from bovw.layout.views import PageImage
from bovw.recognition.alphabet import BRAHMIC
from bovw.recognition.encoder import Encoded, Encoder
from bovw.recognition.orientation import Read, fullest_strips, legibility, read_upright
from bovw.recognition.posteriors import INSIDE_WORD, gap_costs

_PLAINLY_PRINT = 0.8
"""A legibility. The small network reads nearly all print better than this, and the neatest book hands at 0.75."""
_PLAINLY_BRAHMIC = 0.45
"""The large network knows no Indic hands. Below this legibility the script itself may be mistaken."""
_LEAST_STRETCH = 0.1
"""As a logarithm. Less is not worth cutting the strips again."""


def recognise(image: PageImage, encoder: Encoder) -> Read:
    printed = read_upright(image, encoder)
    layout = printed.layout
    if not (encoder.reads_hands and layout.strips and may_be_by_hand(printed.frames, encoder)):
        return printed
    if image.regions is None:
        stretch = encoder.stretch_for(fullest_strips(layout))
        layout = Layout(layout.view, stretch=stretch) if abs(np.log(stretch)) > _LEAST_STRETCH else layout
    frames = encoder.encode([strip.ink for strip in layout.strips], by_hand=True)
    written = Read(layout, frames, legibility(frames.posteriors), by_hand=True)
    return max(printed, written, key=lambda read: read.legibility)


def may_be_by_hand(frames: Encoded, encoder: Encoder) -> bool:
    enough = _PLAINLY_BRAHMIC if main_script(frames, encoder) in BRAHMIC else _PLAINLY_PRINT
    return legibility(frames.posteriors, doubt=0) < enough


def script_counts(frames: Encoded, encoder: Encoder) -> Array:
    """Return for each script how many frames within words show it."""
    return np.bincount(frames.scripts, gap_costs(frames.posteriors) > INSIDE_WORD, len(encoder.scripts))


def main_script(frames: Encoded, encoder: Encoder) -> str:
    return encoder.scripts[script_counts(frames, encoder).argmax()]
