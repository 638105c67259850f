"""Score a text against posteriors, as CTC does, but allowing for wrong, missing and extra letters."""

from functools import cache
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array
from bovw.kernels import kernel
from bovw.recognition.alphabet import LIGHT_MARKS
from bovw.recognition.posteriors import BLANK, COST_STEP, GAP, INSIDE_WORD, LETTER_COSTS, LETTERS, TOKEN_COUNT

ANY = -1
"""In a chain: any part of one word."""
NEVER = 1e6
MOST_COST = 10.5
"""What a wrong, missing or extra letter costs at most, in nats."""
LIGHT_COST = 2.5
"""What a missing or extra accent costs."""
_CROSSING_COST = 3.0
"""For taking a gap between words as a blank within one."""
_UNLISTED_COST = 2.0
"""How much more than a frame's last listed letter any other costs."""


class Chain(NamedTuple):
    """The states that a match passes through, in order. Each lasts for some frames or is skipped at a cost."""

    tokens: Array
    others: Array
    """A second token that does as well."""
    skips: Array
    light: Array
    """For each token, whether it is a mark that the query may have left out."""


@cache
def light_tokens(tokens: str) -> Array:
    """Return for each token whether it is a mark that readers often leave out."""
    light = np.zeros(TOKEN_COUNT, bool)
    light[: len(tokens)] = [token in LIGHT_MARKS for token in tokens]
    return light


@kernel
def match(posteriors: Array, chain: Chain, open_start: bool, open_end: bool) -> tuple[Array, Array]:
    """For each frame, return the cost of the best match of a chain that ends on it, and where that starts.

    This is Viterbi over all readings of all places at once. A frame's own likeliest token costs half its price.
    """
    tokens, others, skips, light = chain
    costs, starts = np.full(len(posteriors), NEVER, np.float32), np.zeros(len(posteriors), np.int32)
    best, since = np.full(len(tokens), NEVER, np.float32), np.zeros(len(tokens), np.int32)
    listed = np.full(TOKEN_COUNT + 1, NEVER, np.float32)
    for frame in range(1, len(posteriors) - 1):
        bits = posteriors[frame]
        if bits >> 6 == 0:
            best[:] = NEVER
            continue
        gap, blank, unlisted = (bits & 63) * COST_STEP, (bits >> 6 & 63) * COST_STEP, 0.0
        least = min(gap, blank, LETTER_COSTS[bits >> 21 & 15])
        for rank in range(LETTERS):
            entry = bits >> (12 + 13 * rank)
            token, cost = entry & 511, LETTER_COSTS[entry >> 9 & 15]
            listed[token], unlisted = cost, min(cost + _UNLISTED_COST, MOST_COST)
            if light[token]:
                blank = min(blank, cost + LIGHT_COST)
        listed[BLANK] = min(blank, gap + _CROSSING_COST, MOST_COST)
        listed[GAP] = gap
        listed[ANY] = least / 2 + (0.0 if gap > INSIDE_WORD else min(blank, MOST_COST))
        reach, origin = 0.0 if open_start else min((posteriors[frame - 1] & 63) * COST_STEP, MOST_COST), frame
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
        costs[frame] = arrived + (0.0 if open_end else min((posteriors[frame + 1] & 63) * COST_STEP, MOST_COST))
        starts[frame] = arrived_from
        for rank in range(LETTERS):
            listed[bits >> (12 + 13 * rank) & 511] = NEVER
    return costs, starts
