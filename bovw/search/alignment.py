"""Find and score the matches of a query within some windows of a shard, in one compiled call."""

from typing import NamedTuple

import numpy as np

from bovw.arrays import Array
from bovw.index.postings import count_below
from bovw.kernels import kernel
from bovw.layout.strips import BLOCK
from bovw.recognition.ctc import NEVER, Chain, match
from bovw.recognition.embeddings import SIZE
from bovw.recognition.posteriors import COST_STEP, CUT
from bovw.search.warping import warp

_END_COST, _SURE_END = 2.0, 30
"""An alignment pays up to the first for an end within a word, reached where a gap's stored cost is the second."""
_END_ON_GAP_COST = 0.2
"""For taking in the gap beside a word."""
_OTHER_SCRIPT_COST = 8.0
"""In nats, for the right tokens in a strip of another Indic script."""
_TWO_LINES_COST = 0.2
"""Added to the warp cost of an example's match that runs on to the next line."""
_NEARBY = 3
"""How many frames apart the text's and the embeddings' alignments may end."""
_TRUE_GAP, _NARROW_GAP_COST = 1.5, 3.4
"""A gap of fewer frames is often within a word, as after a Kannada subscript. Each frame that it lacks has a cost."""
_IMPOSSIBLE = NEVER / 1e3
"""A mean cost above this has crossed a separator."""


class Template(NamedTuple):
    """What to align. The typed text, or else the embeddings, place each match, and the other is measured there."""

    embeddings: Array = np.zeros((0, SIZE), np.float32)
    chain: Chain = Chain(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32), np.zeros(0, bool))
    typed: bool = False
    script: int = -1
    open_start: bool = False
    open_end: bool = False


class Windows(NamedTuple):
    """Where to look, within a book. `by_letters` says whether a window's ends count letters or frames."""

    firsts: Array
    ends: Array
    books: Array
    by_letters: Array


class ShardFrames(NamedTuple):
    """The arrays of a shard that alignment reads. `index.schema` describes them."""

    codes: Array
    posteriors: Array
    codebook: Array
    strip_firsts: Array
    strip_scripts: Array
    letters_before: Array
    book_starts: Array
    page_starts: Array


class Aligned(NamedTuple):
    """Matches in one shard, no two overlapping."""

    spans: Array
    """Rows of first and end frame."""
    books: Array
    pages: Array
    warp_costs: Array
    text_costs: Array


@kernel
def align(shard: ShardFrames, template: Template, windows: Windows) -> tuple[Array, Array, Array, Array, Array]:
    """Return the columns of `Aligned`."""
    firsts, ends = _in_frames(windows, shard.letters_before, shard.book_starts)
    firsts.sort()
    ends.sort()
    frames, posteriors = _gather(shard.posteriors, firsts, ends)
    by_warp = by_text = (np.zeros(len(frames), np.float32), np.zeros(len(frames), np.int32))
    if len(template.embeddings):
        opening, closing, separators = _ends(posteriors, template.open_start, template.open_end)
        codes = _codes_of(frames, shard.codes)
        by_warp = warp(template.embeddings, codes, shard.codebook, opening, closing, separators)
    if len(template.chain.tokens):
        by_text = match(posteriors, template.chain, template.open_start, template.open_end)
    (costs, starts), other_costs = (by_text, by_warp[0]) if template.typed else (by_warp, by_text[0])
    lasts = _best_apart(costs, starts)
    spans = np.empty((len(lasts), 2), np.int64)
    books, pages = np.empty(len(lasts), np.int64), np.empty(len(lasts), np.int64)
    warp_costs, text_costs = np.empty(len(lasts)), np.empty(len(lasts))
    for row, last in enumerate(lasts):
        first, end = frames[starts[last]], frames[last] + 1
        nearby = other_costs[max(0, last - _NEARBY) : last + _NEARBY + 1].min()
        warp_costs[row], text_costs[row] = (nearby, costs[last]) if template.typed else (costs[last], nearby)
        if template.typed:
            before, after = shard.posteriors[first - 2 : first + 1], shard.posteriors[end - 1 : end + 2]
            text_costs[row] += _narrowness(before) + _narrowness(after)
        strip = count_below(shard.strip_firsts, first + 1) - 1
        if strip + 1 < len(shard.strip_firsts) and shard.strip_firsts[strip + 1] < end:
            warp_costs[row] += np.nan if template.typed else _TWO_LINES_COST
        if template.script >= 0 and not shard.strip_scripts[strip] >> template.script & 1:
            text_costs[row] += _OTHER_SCRIPT_COST
        spans[row, 0], spans[row, 1] = first, end
        books[row] = count_below(shard.book_starts, first + 1) - 1
        pages[row] = count_below(shard.page_starts, first + 1) - 1
    return spans, books, pages, warp_costs, text_costs


@kernel
def _in_frames(windows: Windows, letters_before: Array, book_starts: Array) -> tuple[Array, Array]:
    firsts, ends = np.empty(len(windows.books), np.int64), np.empty(len(windows.books), np.int64)
    for row, book in enumerate(windows.books):
        first, end = windows.firsts[row], windows.ends[row]
        if windows.by_letters[row]:
            last = block = count_below(letters_before, first + 1) - 1
            while last < len(letters_before) and letters_before[max(last, 0)] <= end:
                last += 1
            first, end = block * BLOCK, last * BLOCK
        firsts[row], ends[row] = max(first, book_starts[book]), min(end, book_starts[book + 1])
    return firsts, ends


@kernel
def _narrowness(posteriors: Array) -> float:
    width = 0.0
    for bits in posteriors:
        width += np.exp(-COST_STEP * (bits & 63))
    return _NARROW_GAP_COST * max(0.0, _TRUE_GAP - width)


@kernel
def _ends(bits: Array, open_start: bool, open_end: bool) -> tuple[Array, Array, Array]:
    """Return the cost of starting and of ending on each frame, and which frames are separators."""
    edges, separators = np.empty(len(bits), np.float32), np.empty(len(bits), np.bool_)
    opening, closing = np.zeros(len(bits), np.float32), np.zeros(len(bits), np.float32)
    for frame in range(len(bits)):
        edges[frame], separators[frame] = min((bits[frame] & 63) / _SURE_END, 1) * _END_COST, bits[frame] >> 6 == 0
    for frame in range(1, len(bits) - 1):
        opening[frame] = 0 if open_start else min(edges[frame - 1], edges[frame] + _END_ON_GAP_COST)
        closing[frame] = 0 if open_end else min(edges[frame + 1], edges[frame] + _END_ON_GAP_COST)
    return opening, closing, separators


@kernel
def _gather(bits: Array, firsts: Array, ends: Array) -> tuple[Array, Array]:
    """Copy the union of the spans, with a separator between parts."""
    room = (ends - firsts).sum() + 2 * len(firsts) + 2
    frames, count, done = np.full(min(room, len(bits) + 2 * len(firsts) + 2), -1), 1, 0
    for number in range(len(firsts)):
        if firsts[number] > done:
            count += 1
        for frame in range(max(firsts[number], done), ends[number]):
            frames[count] = frame
            count += 1
        done = max(done, ends[number])
    frames = frames[: count + 1]
    some_bits = np.full(len(frames), CUT)
    for place, frame in enumerate(frames):
        if frame >= 0:
            some_bits[place] = bits[frame]
    return frames, some_bits


@kernel
def _codes_of(frames: Array, codes: Array) -> Array:
    some_codes = np.zeros((len(frames), codes.shape[1]), np.uint8)
    for place, frame in enumerate(frames):
        if frame >= 0:
            for byte in range(codes.shape[1]):
                some_codes[place, byte] = codes[frame, byte]
    return some_codes


@kernel
def _best_apart(costs: Array, starts: Array) -> Array:
    """Return the last frames of the matches that no better one overlaps by more than a third."""
    dips = np.flatnonzero((costs[1:-1] <= costs[:-2]) & (costs[1:-1] < costs[2:]) & (costs[1:-1] < _IMPOSSIBLE)) + 1
    taken, kept = np.zeros(len(costs), np.bool_), np.zeros(len(costs), np.bool_)
    for last in dips[np.argsort(costs[dips], kind="mergesort")]:
        covered = taken[starts[last] : last + 1]
        if 3 * covered.sum() <= len(covered):
            covered[:] = kept[last] = True
    return np.flatnonzero(kept)
