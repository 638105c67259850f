"""Read a page with the small network, and as handwriting if that went badly."""

import numpy as np

from bovw.arrays import Array
from bovw.layout.strips import Hand, Layout
from bovw.layout.views import PageImage
from bovw.recognition.alphabet import BRAHMIC
from bovw.recognition.encoder import Encoded, Encoder
from bovw.recognition.orientation import Read, legibility, read_upright, sure_letters
from bovw.recognition.posteriors import INSIDE_WORD, gap_costs

PLAINLY_PRINT = 0.8
"""A legibility. The small network reads nearly all print better than this, and the neatest book hands at 0.75."""
_PLAINLY_BRAHMIC = 0.45
"""The large network knows no Indic hands. Below this legibility the script itself may be mistaken."""
_FAINT = 1.4
"""Writing that needs this gain is also tried darkened. What is faint may only be ruling, or show-through."""


def recognise(image: PageImage, encoder: Encoder) -> Read:
    printed = read_upright(image, encoder)
    if not (encoder.reads_hands and printed.layout.strips and may_be_by_hand(printed.frames, encoder)):
        return printed
    layouts = [printed.layout]
    if image.regions is None:
        layouts = [Layout(printed.layout.view, hand=Hand(encoder.stretch_for))]
        if (gain := layouts[0].faint_gain) > _FAINT:
            layouts.append(Layout(printed.layout.view, hand=Hand(encoder.stretch_for, gain)))
    written = (_read_by_hand(layout, encoder) for layout in layouts)
    return max(printed, *written, key=lambda read: sure_letters(read.frames.posteriors).sum())


def _read_by_hand(layout: Layout, encoder: Encoder) -> Read:
    frames = encoder.encode([strip.ink for strip in layout.strips], by_hand=True)
    return Read(layout, frames, legibility(frames.posteriors), by_hand=True)


def may_be_by_hand(frames: Encoded, encoder: Encoder) -> bool:
    enough = _PLAINLY_BRAHMIC if main_script(frames, encoder) in BRAHMIC else PLAINLY_PRINT
    return legibility(frames.posteriors, doubt=0) < enough


def script_counts(frames: Encoded, encoder: Encoder) -> Array:
    """Return for each script how many frames within words show it."""
    return np.bincount(frames.scripts, gap_costs(frames.posteriors) > INSIDE_WORD, len(encoder.scripts))


def main_script(frames: Encoded, encoder: Encoder) -> str:
    return encoder.scripts[script_counts(frames, encoder).argmax()]
