"""Posteriors: how likely each frame is to show each token, packed in 64 bits.

From the lowest bit: the cost of a gap between words (6 bits), the cost of a blank between letters (6), then
the four likeliest letters, each a token (9) and its cost (4). A cost is minus the logarithm of a
probability. A frame with no letters is a separator, which no match crosses.
"""

import numpy as np

from bovw.arrays import Array
from bovw.kernels import kernel

BLANK, GAP, HYPHEN = 0, 1, 2
"""The numbers of the first three tokens of every encoder."""
CUT = 63
"""A separator that is no gap: where a piece was cut from a shard, perhaps within a word."""
TOKEN_COUNT = 512
LETTERS = 4
COST_STEP = 0.2
"""The cost, in nats, of each of the 64 levels of a gap or a blank."""
LETTER_COSTS = np.array([0, 0.1, 0.3, 0.6, 1, 1.5, 2, 2.6, 3.3, 4, 4.8, 5.7, 6.7, 7.8, 9, 10.5], np.float32)
"""The cost of each of a letter's 16 levels. They lie closest where matches are decided."""
_HOPELESS = 14
"""A letter whose logit is this far below a blank's or a gap's is past the last level."""
INSIDE_WORD = 0.7
"""A frame belongs to a word when a gap costs more than this."""


def gap_costs(posteriors: Array) -> Array:
    return (posteriors.astype(np.uint8) & 63) * np.float32(COST_STEP)


def blank_costs(posteriors: Array) -> Array:
    return gap_costs(posteriors >> 6)


def with_costs(posteriors: Array, gap: Array | float, blank: Array | float) -> Array:
    gap_bits, blank_bits = (
        np.minimum(np.rint(np.divide(cost, COST_STEP)), 63).astype(np.int64) for cost in (gap, blank)
    )
    return np.asarray(posteriors & ~4095 | gap_bits | blank_bits << 6)


def letter_at(posteriors: Array, rank: int) -> tuple[Array, Array]:
    """Return each frame's letter of this rank, and its cost."""
    entry = posteriors >> (12 + 13 * rank)
    return (entry & 511).astype(np.int32), LETTER_COSTS[entry >> 9 & 15]


def best_path(posteriors: Array) -> tuple[Array, Array]:
    """Return each frame's likeliest token, and its cost."""
    letters, letter_costs = letter_at(posteriors, 0)
    gaps, blanks = gap_costs(posteriors), blank_costs(posteriors)
    costs = np.minimum(np.minimum(gaps, blanks), letter_costs)
    return np.where(letter_costs < np.minimum(gaps, blanks), letters, np.where(gaps <= blanks, GAP, BLANK)), costs


def spikes(tokens: Array) -> Array:
    """Return the frames at which a letter or a gap begins."""
    return np.flatnonzero((tokens != BLANK) & (np.diff(tokens, prepend=-1) != 0))


@kernel
def pack(logits: Array) -> tuple[Array, Array]:
    """Return the posteriors of frames, and how likely each is to show a hyphen."""
    posteriors, hyphens = np.zeros(len(logits), np.int64), np.zeros(len(logits), np.float32)
    tokens, values = np.empty(LETTERS + 1, np.int64), np.empty(LETTERS + 1, np.float32)
    for frame in range(len(logits)):
        row = logits[frame]
        values[:] = max(row[BLANK], row[GAP]) - _HOPELESS
        tokens[:] = HYPHEN
        for token in range(HYPHEN + 1, len(row)):
            if row[token] > values[LETTERS - 1]:
                rank = LETTERS - 1
                while rank and row[token] > values[rank - 1]:
                    tokens[rank], values[rank] = tokens[rank - 1], values[rank - 1]
                    rank -= 1
                tokens[rank], values[rank] = token, row[token]
        most = max(values[0], row[BLANK], row[GAP], row[HYPHEN])
        gap = np.exp(row[GAP] - most) + np.exp(row[HYPHEN] - most)
        total = gap + np.exp(row[BLANK] - most)
        for rank in range(LETTERS):
            total += np.exp(values[rank] - most)
        hyphens[frame] = np.exp(row[HYPHEN] - most) / total
        scale = most + np.log(total)
        bits = (
            int(min(63.0, -np.log(gap / total + 1e-9) / COST_STEP + 0.5))
            | int(min(63.0, (scale - row[BLANK]) / COST_STEP + 0.5)) << 6
        )
        for rank in range(LETTERS):
            level = 0
            while level < 15 and scale - values[rank] > (LETTER_COSTS[level] + LETTER_COSTS[level + 1]) / 2:
                level += 1
            bits |= (tokens[rank] | level << 9) << (12 + 13 * rank)
        posteriors[frame] = bits
    return posteriors, hyphens


@kernel
def letters_in(posteriors: Array) -> Array:
    """Return the likeliest text: `best_path` at its `spikes`, without their cost in Python for one word."""
    letters, count, last = np.empty(len(posteriors), np.int64), 0, BLANK
    for bits in posteriors:
        gap, blank = bits & 63, bits >> 6 & 63
        is_letter = LETTER_COSTS[bits >> 21 & 15] < np.float32(min(gap, blank)) * np.float32(COST_STEP)
        letters[count] = token = bits >> 12 & 511 if is_letter else GAP if gap <= blank else BLANK
        count, last = count + (token != BLANK and token != last), token
    return letters[:count]
