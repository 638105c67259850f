"""Rank again by the hits that a reader has marked right or wrong."""

from collections.abc import Sequence

import numpy as np

from bovw.arrays import Array
from bovw.frames.looks import pair_frames
from bovw.frames.planning import Mark
from bovw.frames.rounds import Found, Rounds
from bovw.query import CERTAIN

_MOST_REJUDGED = 1000
_UNLIKE = 0.3
"""Words that differ by more than this tell nothing about each other."""
_ODDS_A_COST = 50


def rejudge(rounds: Rounds, found: Found, right: Sequence[Mark], wrong: Sequence[Mark]) -> Found:
    """A hit gains by how much nearer it is to a right mark than to a wrong one."""
    odds, hits = found.odds.copy(), rounds.frames(found.take(slice(_MOST_REJUDGED)))
    for marks, sign in ((right, 1), (wrong, -1)):
        nearest = [min([_UNLIKE, *(_cost(mark.frames.looks, hit.looks) for mark in marks)]) for hit in hits]
        odds[: len(hits)] += sign * _ODDS_A_COST * (_UNLIKE - np.array(nearest))
    for marks, certainty in ((right, CERTAIN), (wrong, -np.inf)):
        for mark in marks:
            odds[found.overlapping(mark.shard, mark.span.first, mark.span.end)] = certainty
    return found._replace(odds=odds).take(np.isfinite(odds)).ranked()


def _cost(first: Array, second: Array) -> float:
    """Each way round, since an extra letter in one shows only from its own side."""
    if not 0.6 < len(first) / len(second) < 1.67:
        return _UNLIKE
    return max(1 - float((a * b[pair_frames(a, b)]).sum()) / len(a) for a, b in ((first, second), (second, first)))
