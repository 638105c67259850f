"""The two kinds of term in a shard: visual words by frame, and triples of letters by their place in the text."""

from itertools import starmap
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array, Named
from bovw.index import schema
from bovw.index.postings import Postings, invert
from bovw.index.sequence import BOOK_MARGIN, FrameSequence
from bovw.index.vocabulary import Vocabulary
from bovw.layout.strips import BLOCK
from bovw.recognition import embeddings
from bovw.recognition.posteriors import GAP, INSIDE_WORD, TOKEN_COUNT, best_path, gap_costs, letter_at, spikes

_SECOND_CHOICE_COST = 2.7
"""In nats. A frame's second letter makes terms too, if it costs less."""
MOST_VOTING_LETTERS = BOOK_MARGIN // BLOCK * 4 - 4
"""A margin counts as half as many gaps as it has frames, and no vote may reach across it."""


class _Triples(NamedTuple):
    terms: Array
    """Numbered as three digits, so that all triples that begin with one pair are a range."""
    places: Array
    """The number of each triple's first letter, counting letters and gaps from the start."""
    letters_before: Array
    """That count at the start of each block of frames."""


def visual_words(frames: FrameSequence, codebook: Array, vocabulary: Vocabulary) -> tuple[Postings, float]:
    """Return the postings, and how far frames lie from their leaves.

    Every other frame within words is enough, as neighbours look much alike.
    """
    misfits = []

    def postings_in(first: int, piece: Named) -> tuple[Array, Array]:
        chosen = 2 * np.flatnonzero(gap_costs(schema.POSTERIORS.of(piece)[::2]) > INSIDE_WORD)
        leaves, cosines = vocabulary.nearest(embeddings.decode(schema.CODES.of(piece)[chosen], codebook), 1, 1)
        misfits.append(float((1 - cosines).sum()))
        return leaves[:, 0], first + chosen

    postings = invert(starmap(postings_in, frames.pieces))
    return postings, sum(misfits) / max(len(postings.positions), 1)


def letter_triples(frames: FrameSequence, light: Array) -> tuple[Postings, Array]:
    """Return the postings, and the count of letters and gaps before each block of frames."""
    before, count = [], 0

    def postings_in(posteriors: Array) -> tuple[Array, Array]:
        nonlocal count
        # The separator that ends the piece before starts this one's first triples.
        triples = _triples_in(np.pad(posteriors, (BLOCK, 0)), light)
        shift = count - int(triples.letters_before[1])
        before.append(triples.letters_before[1:-1] + shift)
        count = int(triples.letters_before[-1]) + shift
        return triples.terms, triples.places + shift

    postings = invert(map(postings_in, frames.pieces_of(schema.POSTERIORS)))
    return postings, np.concatenate([*before, [count]], dtype=np.int32)


def _triples_in(posteriors: Array, light: Array) -> _Triples:
    """Join each letter of the likeliest reading with the next two, and with a close second choice for any."""
    tokens = best_path(posteriors)[0]
    # Separators count as gaps, which keeps books apart in the text as they are among the frames.
    frames = np.union1d(spikes(tokens), np.flatnonzero(posteriors[::2] == 0) * 2)
    frames = frames[~light[tokens[frames]]]
    letters = tokens[frames]
    single = (letters != GAP) | (np.roll(letters, 1) != GAP) | (posteriors[frames] == 0)
    frames, letters = frames[single], letters[single]
    seconds, costs = letter_at(posteriors[frames], 1)
    seconds = np.pad(np.where((costs < _SECOND_CHOICE_COST) & (letters != GAP), seconds, letters), (0, 2))
    padded, scales = np.pad(letters, (0, 2), constant_values=GAP), (TOKEN_COUNT**2, TOKEN_COUNT, 1)
    likeliest = letters * scales[0] + padded[1:-1] * scales[1] + padded[2:]
    places = [np.flatnonzero((letters != GAP) | (padded[1:-1] != GAP))]
    terms = [likeliest[places[0]]]
    for step, scale in enumerate(scales):
        change = (seconds - padded)[step : len(letters)]
        places.append(np.flatnonzero(change))
        terms.append(likeliest[places[-1]] + change[places[-1]] * scale)
    letters_before = np.searchsorted(frames, np.arange(0, len(posteriors) + 1, BLOCK)).astype(np.int32)
    return _Triples(np.concatenate(terms, dtype=np.int32), np.concatenate(places, dtype=np.int32), letters_before)
