"""The two kinds of term on a tape: visual words by frame, and pairs of letters by their place in the text."""

from typing import NamedTuple

import numpy as np

from bovw.arrays import Array
from bovw.frames import looks
from bovw.frames.readings import GAP, INSIDE_WORD, best_path, gap_costs, letter_at, spikes
from bovw.frames.tape import BOOK_MARGIN
from bovw.layout.strips import BLOCK
from bovw.vocabulary import Vocabulary

_CHUNK = 1 << 16
_SECOND_CHOICE_COST = 2.7
MOST_VOTING_LETTERS = BOOK_MARGIN // BLOCK * 4 - 4


class Pairs(NamedTuple):
    terms: Array
    places: Array
    """The number of each pair's first letter, counting letters and gaps from the start of the tape."""
    letters_before: Array
    """That count at the start of each block of frames."""


def visual_words(codes: Array, readings: Array, codebook: Array, vocabulary: Vocabulary) -> tuple[Array, Array, float]:
    """Return terms, their frames, and how far frames lie from their leaves.

    Every other frame within words is enough, as neighbours look much alike.
    """
    frames = np.flatnonzero(gap_costs(readings[::2]) > INSIDE_WORD).astype(np.int32) * 2
    chunks = np.split(frames, range(_CHUNK, len(frames), _CHUNK))
    nearest = [vocabulary.nearest(looks.decode(codes[chunk], codebook), 1, 1) for chunk in chunks]
    terms, cosines = (np.concatenate(parts)[:, 0] for parts in zip(*nearest, strict=True))
    return terms, frames, float((1 - cosines).sum() / max(len(frames), 1))


def letter_pairs(readings: Array, light: Array, token_count: int) -> Pairs:
    """Pair each letter of the likeliest reading with the next, and with a close second choice for either."""
    tokens = best_path(readings)[0]
    # Walls count as gaps, which keeps books apart in the text as they are on the tape.
    frames = np.union1d(spikes(tokens), np.flatnonzero(readings[::2] == 0) * 2)
    frames = frames[~light[tokens[frames]]]
    letters = tokens[frames]
    single = (letters != GAP) | (np.roll(letters, 1) != GAP) | (readings[frames] == 0)
    frames, letters = frames[single], letters[single]
    seconds, costs = letter_at(readings[frames], 1)
    doubted = (costs < _SECOND_CHOICE_COST) & (letters != GAP)
    choices = np.stack([
        letters[:-1] * token_count + letters[1:],
        np.where(doubted[:-1], seconds[:-1] * token_count + letters[1:], -1),
        np.where(doubted[1:], letters[:-1] * token_count + seconds[1:], -1),
    ], axis=1)  # fmt: skip
    places, choice = np.nonzero((choices >= 0) & (choices != GAP * token_count + GAP))
    letters_before = np.searchsorted(frames, np.arange(0, len(readings) + 1, BLOCK)).astype(np.int32)
    return Pairs(choices[places, choice].astype(np.int32), places.astype(np.int32), letters_before)
