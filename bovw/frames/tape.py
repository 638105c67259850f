"""Turn a page into its piece of the tape, and join such pieces into a shard."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bovw.alphabet import BRAHMIC, RIGHT_TO_LEFT
from bovw.arrays import Array, Arrays, Box, Named, Streamed, runs
from bovw.frames import looks
from bovw.frames.encoder import Encoded, Encoder
from bovw.frames.readings import INSIDE_WORD, gap_costs, with_costs
from bovw.frames.recognition import main_script, recognise, script_counts
from bovw.frames.spans import Track, fix_word_ends, frames_under
from bovw.layout.strips import BLOCK, Strip
from bovw.layout.views import Sheet

BOOK_MARGIN = 16 * BLOCK
"""Wall frames before and after each book, so that no vote depends on which book lies next to it."""
_LEAST_SCRIPT_FRAMES = 5
_HALF_WORD_COST, _UNMARKED_BREAK_COST = 3.5, 4.0
_FRAME_NUMBERS = ("strips/first", "spans/first", "spans/end", "boxes/first", "boxes/end")


class PageTape(NamedTuple):
    """A page's stored arrays, and for other methods the strips and exact looks that they came from."""

    arrays: Arrays
    strips: list[Strip]
    looks: Array


def read_page(sheet: Sheet, encoder: Encoder) -> PageTape:
    (layout, frames, sureness, by_hand), boxes = recognise(sheet, encoder), sheet.boxes
    extra = layout.strips_in(_uncovered(boxes, layout.strips))
    extra_frames = encoder.encode([strip.ink for strip in extra], by_hand)
    frames = Encoded(*map(np.concatenate, zip(frames, extra_frames, strict=True)))
    page_scripts = script_counts(frames, encoder)
    strips, frames = _arrange(layout.strips + extra, frames, main_script(frames, encoder), bool(boxes))
    inside = gap_costs(frames.readings) > INSIDE_WORD
    track = _track(strips)
    firsts = np.searchsorted(track.strips, np.arange(len(strips)))
    given = fix_word_ends(frames.readings, list(boxes), track)
    spans = runs(gap_costs(frames.readings) > INSIDE_WORD)
    spans = spans[spans[:, 1] - spans[:, 0] > 1]
    _join_broken_words(frames, spans, firsts)
    votes = np.zeros((len(strips), len(encoder.scripts)), int)
    np.add.at(votes, (track.strips[inside], frames.scripts[inside]), 1)
    present = (votes >= _LEAST_SCRIPT_FRAMES) | (page_scripts == page_scripts.max())
    likeliest = (votes + 1 + 10 * page_scripts / (page_scripts.sum() + 1)) * np.isin(encoder.scripts, BRAHMIC)
    wall = ((0, BLOCK), (0, 0))
    table = np.column_stack([given, np.reshape(boxes, (-1, 4))]).astype(np.int32)[given[:, 0].argsort(kind="stable")]
    arrays = {
        "codes": np.pad(looks.encode(frames.looks, encoder.codebook), wall),
        "readings": np.pad(frames.readings, wall[0]),
        "points": np.pad(np.clip(np.rint(track.points[::BLOCK]), 0, 65535).astype(np.uint16), ((0, 1), (0, 0))),
        "legibility": np.array([sureness], np.float32),
        "word_counts": np.array([len(spans)], np.int32),
        "box_counts": np.array([len(boxes)], np.int32),
        "strips/first": firsts.astype(np.int32),
        "strips/height": track.heights[firsts],
        "strips/step_x": track.steps[firsts, 0],
        "strips/step_y": track.steps[firsts, 1],
        "strips/scripts": (present @ (1 << np.arange(len(encoder.scripts)))).astype(np.int32),
        "strips/brahmic_script": likeliest.argmax(axis=1).astype(np.int32),
        "spans/first": spans[:, 0].astype(np.int32),
        "spans/end": spans[:, 1].astype(np.int32),
    } | {f"boxes/{name}": table[:, n] for n, name in enumerate(("first", "end", "x", "y", "w", "h"))}
    return PageTape(arrays, strips, frames.looks)


class Tape:
    """Pages laid end to end. Their arrays are read piece by piece, so that few need be in memory at once."""

    def __init__(self, books: Sequence[Sequence[Named]]) -> None:
        example, starts, book_starts = books[0][0], list[int](), list[int]()
        rows = {"codes": BOOK_MARGIN, "readings": BOOK_MARGIN, "points": BOOK_MARGIN // BLOCK}
        margin = {name: np.zeros((rows.get(name, 0), *a.shape[1:]), a.dtype) for name, a in example.items()}
        self.pieces, length = list[tuple[int, Named]](), 0
        """Each page and margin, with its first frame."""
        for pages in books:
            book_starts.append(length)
            for piece in (margin, *pages, margin):
                starts += [length] * (piece is not margin)
                self.pieces.append((length, piece))
                length += len(piece["codes"])
        self._starts = {"page_starts": np.array([*starts, length]), "book_starts": np.array([*book_starts, length])}

    def pieces_of(self, name: str) -> Iterator[Array]:
        return (own[name] + first if name in _FRAME_NUMBERS else own[name] for first, own in self.pieces)

    def streamed(self) -> Streamed:
        """`page_starts` and `book_starts` each end with the length of the tape."""
        return {**self._starts, **{name: self.pieces_of(name) for name in self.pieces[0][1]}}


def page_of(tape: Arrays, number: int) -> Arrays:
    """Return one page of a shard as `read_page` gave it."""
    first, end = tape["page_starts"][number : number + 2].tolist()
    next_book = int(tape["book_starts"][np.searchsorted(tape["book_starts"], first, side="right")])
    end = min(end, next_book - BOOK_MARGIN)
    page = {name: tape[name][first:end] for name in ("codes", "readings")}
    page["points"] = tape["points"][first // BLOCK : end // BLOCK]
    page |= {name: tape[name][number : number + 1] for name in ("legibility", "word_counts", "box_counts")}
    for table in ("strips", "spans", "boxes"):
        rows = slice(*np.searchsorted(tape[f"{table}/first"], np.array([first, end], np.int32)))
        columns = (name for name in tape if name.startswith(f"{table}/"))
        page |= {name: tape[name][rows] - first if name in _FRAME_NUMBERS else tape[name][rows] for name in columns}
    return page


def _arrange(strips: list[Strip], frames: Encoded, script: str, keep_all: bool) -> tuple[list[Strip], Encoded]:
    """Drop the strips that hold no word, such as those cut from pictures and edges."""
    ends = np.cumsum([len(strip.path) - 1 for strip in strips], dtype=int)
    pieces = np.split(np.arange(len(frames.readings)), ends[:-1])
    inside = gap_costs(frames.readings) > INSIDE_WORD
    kept = [number for number in range(len(strips)) if keep_all or inside[pieces[number]].sum() > 1]
    if script in RIGHT_TO_LEFT:
        # With the last line first, a phrase that runs on to the next line is still in one piece.
        kept.reverse()
    return [strips[n] for n in kept], frames.take(np.concatenate([np.zeros(0, int), *(pieces[n] for n in kept)]))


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
        marked = frames_under(box, track)
        return marked is not None and np.hypot(*track.steps[marked[0]]) * (marked[1] - marked[0]) >= min(
            box[2] / 2, box[2] - 8
        )

    return [box for box in boxes if not covered(box)]


def _join_broken_words(frames: Encoded, spans: Array, firsts: Array) -> None:
    """Let the gap from a line's end to the next one's first word pass for a blank: freely after a hyphen, else dearly.

    Faint hyphens are often missed, and many Indic books break words without any.
    """
    for following in np.unique(np.searchsorted(spans[:, 0], firsts[1:])):
        if 0 < following < len(spans):
            between = slice(spans[following - 1, 1], spans[following, 0])
            hyphen = float(frames.hyphens[between][:4].max())
            if hyphen > 0.2:
                gap, blank = min(-np.log(1.001 - hyphen), _HALF_WORD_COST), 0.0
                frames.readings[between] = with_costs(frames.readings[between], max(gap, 0.8), blank)
            elif len(gap_frames := frames.readings[between]) > 1:
                blanks = np.pad(np.zeros(len(gap_frames) - 2), 1, constant_values=_UNMARKED_BREAK_COST / 2)
                gap_frames[:] = with_costs(gap_frames, gap_costs(gap_frames), np.maximum(blanks, gap_costs(gap_frames)))
