"""Readings: what the encoder takes each frame to show, packed in 64 bits, and text scored against them.

From the lowest bit: the cost of a gap between words (6 bits), the cost of a blank between letters (6), then
the four likeliest letters, each a token (9) and its cost (4). A cost is minus the logarithm of a
probability. A frame with no letters is a wall, which no match crosses.
"""

from typing import NamedTuple

import numpy as np

from bovw.arrays import Array
from bovw.kernels import kernel

BLANK, GAP, HYPHEN = 0, 1, 2
"""The numbers of the first three tokens of every encoder."""
ANY = -1
"""In a chain: any part of one word."""
CUT = 63
"""A wall that is no gap: where a piece was cut from the tape, perhaps within a word."""
TOKEN_COUNT = 512
NEVER = 1e6
_LETTERS = 4
COST_STEP = 0.2
_LEVELS = np.array([0, 0.1, 0.3, 0.6, 1, 1.5, 2, 2.6, 3.3, 4, 4.8, 5.7, 6.7, 7.8, 9, 10.5], np.float32)
_MOST_COST = 10.5
"""What a wrong, missing or extra letter costs at most."""
_CROSSING_COST = 3.0
LIGHT_COST = 2.5
"""What a missing or extra accent costs."""
INSIDE_WORD = 0.7
"""A frame belongs to a word when a gap costs more than this."""


class Chain(NamedTuple):
    """The states that a match passes through, in order. Each lasts for some frames or is skipped at a cost."""

    tokens: Array
    others: Array
    """A second token that does as well."""
    skips: Array
    light: Array
    """For each token, whether it is a mark that the query may have left out."""


def gap_costs(readings: Array) -> Array:
    return (readings.astype(np.uint8) & 63) * np.float32(COST_STEP)


def blank_costs(readings: Array) -> Array:
    return gap_costs(readings >> 6)


def with_costs(readings: Array, gap: Array | float, blank: Array | float) -> Array:
    gap_bits, blank_bits = (
        np.minimum(np.rint(np.divide(cost, COST_STEP)), 63).astype(np.int64) for cost in (gap, blank)
    )
    return np.asarray(readings & ~4095 | gap_bits | blank_bits << 6)


def letter_at(readings: Array, rank: int) -> tuple[Array, Array]:
    """Return each frame's letter of this rank, and its cost."""
    entry = readings >> (12 + 13 * rank)
    return (entry & 511).astype(np.int32), _LEVELS[entry >> 9 & 15]


def best_path(readings: Array) -> tuple[Array, Array]:
    """Return each frame's likeliest token, and its cost."""
    letters, letter_costs = letter_at(readings, 0)
    gaps, blanks = gap_costs(readings), blank_costs(readings)
    costs = np.minimum(np.minimum(gaps, blanks), letter_costs)
    return np.where(letter_costs < np.minimum(gaps, blanks), letters, np.where(gaps <= blanks, GAP, BLANK)), costs


def spikes(tokens: Array) -> Array:
    """Return the frames at which a letter or a gap begins."""
    return np.flatnonzero((tokens != BLANK) & (np.diff(tokens, prepend=-1) != 0))


@kernel
def pack(logits: Array) -> tuple[Array, Array]:
    """Return the readings of frames, and how likely each is to show a hyphen."""
    readings, hyphens = np.zeros(len(logits), np.int64), np.zeros(len(logits), np.float32)
    tokens, values = np.empty(_LETTERS + 1, np.int64), np.empty(_LETTERS + 1, np.float32)
    for frame in range(len(logits)):
        row = logits[frame]
        values[:] = max(row[BLANK], row[GAP]) - 14
        tokens[:] = HYPHEN
        for token in range(HYPHEN + 1, len(row)):
            if row[token] > values[_LETTERS - 1]:
                rank = _LETTERS - 1
                while rank and row[token] > values[rank - 1]:
                    tokens[rank], values[rank] = tokens[rank - 1], values[rank - 1]
                    rank -= 1
                tokens[rank], values[rank] = token, row[token]
        most = max(values[0], row[BLANK], row[GAP], row[HYPHEN])
        gap = np.exp(row[GAP] - most) + np.exp(row[HYPHEN] - most)
        total = gap + np.exp(row[BLANK] - most)
        for rank in range(_LETTERS):
            total += np.exp(values[rank] - most)
        hyphens[frame] = np.exp(row[HYPHEN] - most) / total
        scale = most + np.log(total)
        bits = (
            int(min(63.0, -np.log(gap / total + 1e-9) / COST_STEP + 0.5))
            | int(min(63.0, (scale - row[BLANK]) / COST_STEP + 0.5)) << 6
        )
        for rank in range(_LETTERS):
            level = 0
            while level < 15 and scale - values[rank] > (_LEVELS[level] + _LEVELS[level + 1]) / 2:
                level += 1
            bits |= (tokens[rank] | level << 9) << (12 + 13 * rank)
        readings[frame] = bits
    return readings, hyphens


@kernel
def letters_in(readings: Array) -> Array:
    """Return the likeliest text: `best_path` at its `spikes`, without their cost in Python for one word."""
    letters, count, last = np.empty(len(readings), np.int64), 0, BLANK
    for bits in readings:
        gap, blank = bits & 63, bits >> 6 & 63
        is_letter = _LEVELS[bits >> 21 & 15] < np.float32(min(gap, blank)) * np.float32(COST_STEP)
        letters[count] = token = bits >> 12 & 511 if is_letter else GAP if gap <= blank else BLANK
        count, last = count + (token != BLANK and token != last), token
    return letters[:count]


@kernel
def match(
    readings: Array, tokens: Array, others: Array, skips: Array, light: Array, open_start: bool, open_end: bool
) -> tuple[Array, Array]:
    """For each frame, return the cost of the best match of a chain that ends on it, and where that starts.

    This is Viterbi over all readings of all places at once. A frame's own likeliest token costs half its price.
    """
    costs, starts = np.full(len(readings), NEVER, np.float32), np.zeros(len(readings), np.int32)
    best, since = np.full(len(tokens), NEVER, np.float32), np.zeros(len(tokens), np.int32)
    listed = np.full(TOKEN_COUNT + 1, NEVER, np.float32)
    for frame in range(1, len(readings) - 1):
        bits = readings[frame]
        if bits >> 6 == 0:
            best[:] = NEVER
            continue
        gap, blank, unlisted = (bits & 63) * COST_STEP, (bits >> 6 & 63) * COST_STEP, 0.0
        least = min(gap, blank, _LEVELS[bits >> 21 & 15])
        for rank in range(_LETTERS):
            entry = bits >> (12 + 13 * rank)
            token, cost = entry & 511, _LEVELS[entry >> 9 & 15]
            listed[token], unlisted = cost, min(cost + 2.0, _MOST_COST)
            if light[token]:
                blank = min(blank, cost + LIGHT_COST)
        listed[BLANK] = min(blank, gap + _CROSSING_COST, _MOST_COST)
        listed[GAP] = gap
        listed[ANY] = least / 2 + (0.0 if gap > INSIDE_WORD else min(blank, _MOST_COST))
        reach, origin = 0.0 if open_start else min((readings[frame - 1] & 63) * COST_STEP, _MOST_COST), frame
        arrived, arrived_from = NEVER, 0
        for state in range(len(tokens)):
            token, waited, waited_from = tokens[state], best[state], since[state]
            cost = min(listed[token], listed[others[state]])
            cost = (cost if cost < NEVER else unlisted) - least / 2
            best[state], since[state] = (waited + cost, waited_from) if waited <= reach else (reach + cost, origin)
            reach += skips[state]
            if waited < reach:
                reach, origin = waited, waited_from
            arrived += skips[state]
            if best[state] < arrived:
                arrived, arrived_from = best[state], since[state]
        costs[frame] = arrived + (0.0 if open_end else min((readings[frame + 1] & 63) * COST_STEP, _MOST_COST))
        starts[frame] = arrived_from
        for rank in range(_LETTERS):
            listed[bits >> (12 + 13 * rank) & 511] = NEVER
    return costs, starts
