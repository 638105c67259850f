"""Turn a page into the arrays that a shard keeps of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, Arrays, Box, concatenate, runs, take
from bovw.index import schema
from bovw.index.positions import Track, fix_word_ends, frames_under
from bovw.layout.strips import BLOCK, Strip
from bovw.layout.views import PageImage
from bovw.recognition import embeddings
from bovw.recognition.alphabet import BRAHMIC, RIGHT_TO_LEFT
from bovw.recognition.encoder import Encoded, Encoder
from bovw.recognition.pages import main_script, recognise, script_counts
from bovw.recognition.posteriors import INSIDE_WORD, gap_costs, with_costs

_LEAST_SCRIPT_FRAMES = 5
"""About two letters. With fewer, a script does not count as present in a strip."""
_PAGE_SCRIPT_FRAMES = 10
"""The page's scripts weigh as much as this many frames of each strip."""
_HYPHEN_FRAMES, _LEAST_HYPHEN_CHANCE = 4, 0.2
"""A hyphen is sought in the first frames after a line's last word."""
_HALF_WORD_COSTS = (0.8, 3.5)
"""The least and most, in nats, for taking half of a hyphenated word as a whole one."""
_UNMARKED_BREAK_COST = 4.0
"""For a word that runs on to the next line with no hyphen."""
_COVER_SLACK = 8
"""In pixels. A line covers a box this narrow if it touches it at all."""


class ExtractedPage(NamedTuple):
    """A page's stored arrays, and for other methods the strips and exact embeddings that they came from."""

    arrays: Arrays
    strips: list[Strip]
    embeddings: Array


def extract_page(image: PageImage, encoder: Encoder) -> ExtractedPage:
    read, boxes = recognise(image, encoder), list(image.boxes)
    extra = read.layout.strips_in(_uncovered(boxes, read.layout.strips))
    frames = concatenate([read.frames, encoder.encode([strip.ink for strip in extra], read.by_hand)])
    page_scripts = script_counts(frames, encoder)
    strips, frames = _arrange(read.layout.strips + extra, frames, main_script(frames, encoder), bool(boxes))
    track = _track(strips)
    firsts = np.searchsorted(track.strips, np.arange(len(strips)))
    scripts, brahmic_scripts = _strip_scripts(frames, track.strips, len(strips), page_scripts, encoder)
    given = fix_word_ends(frames.posteriors, boxes, track)
    words = runs(gap_costs(frames.posteriors) > INSIDE_WORD)
    words = words[words[:, 1] - words[:, 0] > 1]
    _join_broken_words(frames, words, firsts)
    in_order = given[:, 0].argsort(kind="stable")
    separators = ((0, BLOCK), (0, 0))
    values = {
        schema.CODES: np.pad(embeddings.encode(frames.embeddings, encoder.codebook), separators),
        schema.POSTERIORS: np.pad(frames.posteriors, (0, BLOCK)),
        schema.POINTS: np.pad(np.rint(track.points[::BLOCK]).clip(0, np.iinfo(np.uint16).max), ((0, 1), (0, 0))),
        schema.LEGIBILITY: np.array([read.legibility]),
        schema.WORD_COUNTS: np.array([len(words)]),
        schema.BOX_COUNTS: np.array([len(boxes)]),
        schema.STRIP_FIRSTS: firsts,
        schema.STRIP_HEIGHTS: track.heights[firsts],
        **dict(zip(schema.STRIP_STEPS, track.steps[firsts].T, strict=True)),
        schema.STRIP_SCRIPTS: scripts,
        schema.STRIP_BRAHMIC: brahmic_scripts,
        schema.WORD_FIRSTS: words[:, 0],
        schema.WORD_ENDS: words[:, 1],
        schema.BOX_FIRSTS: given[in_order, 0],
        schema.BOX_ENDS: given[in_order, 1],
        **dict(zip(schema.BOX_SIDES, np.reshape(boxes, (-1, 4))[in_order].T, strict=True)),
    }
    return ExtractedPage(schema.stored(values), strips, frames.embeddings)


def _arrange(strips: list[Strip], frames: Encoded, script: str, keep_all: bool) -> tuple[list[Strip], Encoded]:
    """Drop the strips that hold no word, such as those cut from pictures and edges."""
    ends = np.cumsum([len(strip.path) - 1 for strip in strips], dtype=int)
    pieces = np.split(np.arange(len(frames.posteriors)), ends[:-1])
    inside = gap_costs(frames.posteriors) > INSIDE_WORD
    kept = [number for number in range(len(strips)) if keep_all or inside[pieces[number]].sum() > 1]
    if script in RIGHT_TO_LEFT:
        # With the last line first, a phrase that runs on to the next line is still in one piece.
        kept.reverse()
    return [strips[n] for n in kept], take(frames, np.concatenate([np.zeros(0, int), *(pieces[n] for n in kept)]))


def _strip_scripts(
    frames: Encoded, strips: Array, strip_count: int, page_scripts: Array, encoder: Encoder
) -> tuple[Array, Array]:
    """Return each strip's scripts as bits, and its likeliest Brahmic one. `strips` holds each frame's strip."""
    inside = gap_costs(frames.posteriors) > INSIDE_WORD
    votes = np.zeros((strip_count, len(encoder.scripts)), int)
    np.add.at(votes, (strips[inside], frames.scripts[inside]), 1)
    present = (votes >= _LEAST_SCRIPT_FRAMES) | (page_scripts == page_scripts.max())
    support = votes + 1 + _PAGE_SCRIPT_FRAMES * page_scripts / (page_scripts.sum() + 1)
    bits = present @ (1 << np.arange(len(encoder.scripts)))
    return bits, (support * np.isin(encoder.scripts, BRAHMIC)).argmax(axis=1)


def _track(strips: list[Strip]) -> Track:
    counts = [len(strip.path) - 1 for strip in strips]
    points = np.vstack([np.zeros((0, 2)), *((strip.path[:-1] + strip.path[1:]) / 2 for strip in strips)])
    steps = np.reshape([np.diff(strip.path, axis=0).mean(axis=0) for strip in strips], (-1, 2))
    numbers = np.repeat(np.arange(len(strips)), counts)
    heights = np.array([strip.height for strip in strips], np.float32)
    return Track(points, steps[numbers].astype(np.float32), heights[numbers], numbers)


def _uncovered(boxes: Sequence[Box], strips: list[Strip]) -> list[Box]:
    """Return the boxes that no line runs through for at least half their length."""
    track = _track(strips)

    def covered(box: Box) -> bool:
        if not (marked := frames_under(box, track)):
            return False
        (first, end), width = marked, box[2]
        return bool(np.hypot(*track.steps[first]) * (end - first) >= min(width / 2, width - _COVER_SLACK))

    return [box for box in boxes if not covered(box)]


def _join_broken_words(frames: Encoded, spans: Array, firsts: Array) -> None:
    """Let the gap from a line's end to the next one's first word pass for a blank: freely after a hyphen, else dearly.

    Faint hyphens are often missed, and many Indic books break words without any.
    """
    for following in np.unique(np.searchsorted(spans[:, 0], firsts[1:])):
        if 0 < following < len(spans):
            between = slice(spans[following - 1, 1], spans[following, 0])
            hyphen = float(frames.hyphens[between][:_HYPHEN_FRAMES].max())
            if hyphen > _LEAST_HYPHEN_CHANCE:
                gap = np.clip(-np.log(1.001 - hyphen), *_HALF_WORD_COSTS)
                frames.posteriors[between] = with_costs(frames.posteriors[between], gap, blank=0.0)
            elif len(gap_frames := frames.posteriors[between]) > 1:
                blanks = np.pad(np.zeros(len(gap_frames) - 2), 1, constant_values=_UNMARKED_BREAK_COST / 2)
                gap_frames[:] = with_costs(gap_frames, gap_costs(gap_frames), np.maximum(blanks, gap_costs(gap_frames)))
