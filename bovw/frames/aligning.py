"""Find the matches of a probe within some spans of a tape, in one compiled call."""

import numpy as np

from bovw.arrays import Array
from bovw.frames.looks import warp
from bovw.frames.readings import COST_STEP, CUT, NEVER, match
from bovw.kernels import kernel
from bovw.postings import count_below

_END_COST, _SURE_END = 2.0, 30
"""An alignment pays up to the first for an end within a word, reached where a gap's stored cost is the second."""
_OTHER_SCRIPT_COST = 8.0
_TWO_LINES_COST = 0.2
_NEARBY = 3
_TRUE_GAP, _NARROW_GAP_COST = 1.5, 3.4
"""A gap of fewer frames is often within a word, as after a Kannada subscript. Each frame that it lacks has a cost."""


@kernel
def align(
    spans: Array,
    codes: Array,
    readings: Array,
    codebook: Array,
    strips: Array,
    scripts: Array,
    books: Array,
    pages: Array,
    looks: Array,
    tokens: Array,
    others: Array,
    skips: Array,
    light: Array,
    typed: bool,
    script: int,
    open_start: bool,
    open_end: bool,
) -> Array:
    """The arguments are a tape and then a `Probe`, spread out because numba is slow to take tuples."""
    frames, some_codes, bits = _gather(codes, readings, np.sort(spans[:, 0]), np.sort(spans[:, 1]))
    by_look = by_text = (np.zeros(len(frames), np.float32), np.zeros(len(frames), np.int32))
    if len(looks):
        opening, closing, walls = _ends(bits, open_start, open_end)
        by_look = warp(looks, some_codes, codebook, opening, closing, walls)
    if len(tokens):
        by_text = match(bits, tokens, others, skips, light, open_start, open_end)
    (costs, starts), other = (by_text, by_look[0]) if typed else (by_look, by_text[0])
    lasts = _best_apart(costs, starts)
    table = np.empty((len(lasts), 6))
    for row, last in enumerate(lasts):
        first, end = frames[starts[last]], frames[last] + 1
        nearby = other[max(0, last - _NEARBY) : last + _NEARBY + 1].min()
        table[row, 4], table[row, 5] = (nearby, costs[last]) if typed else (costs[last], nearby)
        if typed:
            table[row, 5] += _narrowness(readings[first - 2 : first + 1]) + _narrowness(readings[end - 1 : end + 2])
        strip = count_below(strips, first + 1) - 1
        if strip + 1 < len(strips) and strips[strip + 1] < end:
            table[row, 4] += np.nan if typed else _TWO_LINES_COST
        if script >= 0 and not scripts[strip] >> script & 1:
            table[row, 5] += _OTHER_SCRIPT_COST
        table[row, 0], table[row, 1] = first, end
        table[row, 2], table[row, 3] = count_below(books, first + 1) - 1, count_below(pages, first + 1) - 1
    return table


@kernel
def _narrowness(readings: Array) -> float:
    width = 0.0
    for bits in readings:
        width += np.exp(-COST_STEP * (bits & 63))
    return _NARROW_GAP_COST * max(0.0, _TRUE_GAP - width)


@kernel
def _ends(bits: Array, open_start: bool, open_end: bool) -> tuple[Array, Array, Array]:
    """Return the cost of starting and of ending on each frame, and which frames are walls."""
    edges, walls = np.empty(len(bits), np.float32), np.empty(len(bits), np.bool_)
    opening, closing = np.zeros(len(bits), np.float32), np.zeros(len(bits), np.float32)
    for frame in range(len(bits)):
        edges[frame], walls[frame] = min((bits[frame] & 63) / _SURE_END, 1) * _END_COST, bits[frame] >> 6 == 0
    for frame in range(1, len(bits) - 1):
        opening[frame] = 0 if open_start else min(edges[frame - 1], edges[frame] + 0.2)
        closing[frame] = 0 if open_end else min(edges[frame + 1], edges[frame] + 0.2)
    return opening, closing, walls


@kernel
def _gather(codes: Array, bits: Array, firsts: Array, ends: Array) -> tuple[Array, Array, Array]:
    """Copy the union of the spans, with a wall between parts."""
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
    some_codes, some_bits = np.zeros((len(frames), codes.shape[1]), np.uint8), np.full(len(frames), CUT)
    for place in range(len(frames)):
        if frames[place] >= 0:
            some_bits[place] = bits[frames[place]]
            for byte in range(codes.shape[1]):
                some_codes[place, byte] = codes[frames[place], byte]
    return frames, some_codes, some_bits


@kernel
def _best_apart(costs: Array, starts: Array) -> Array:
    """Return the last frames of the matches that no better one overlaps by more than a third."""
    dips = np.flatnonzero((costs[1:-1] <= costs[:-2]) & (costs[1:-1] < costs[2:]) & (costs[1:-1] < NEVER / 1e3)) + 1
    taken, kept = np.zeros(len(costs), np.bool_), np.zeros(len(costs), np.bool_)
    for last in dips[np.argsort(costs[dips], kind="mergesort")]:
        covered = taken[starts[last] : last + 1]
        if 3 * covered.sum() <= len(covered):
            covered[:] = kept[last] = True
    return np.flatnonzero(kept)
