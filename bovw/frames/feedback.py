"""Rank again by the hits that a reader has marked right or wrong."""

from collections.abc import Sequence

import numpy as np

from bovw.arrays import Array
from bovw.frames.looks import pair_frames
from bovw.frames.planning import marked
from bovw.frames.rounds import Found, Rounds
from bovw.frames.shard import Frames
from bovw.query import Region

_MOST_REJUDGED = 1000
_UNLIKE = 0.3
"""Words that differ by more than this tell nothing about each other."""
_ODDS_A_COST = 50
_CERTAIN = 50


def marked_frames(rounds: Rounds, marks: Sequence[Region]) -> list[Frames]:
    return [marked(rounds, mark)[1] for mark in marks]


def rejudge(rounds: Rounds, found: Found, right: Sequence[Region], wrong: Sequence[Region]) -> Found:
    """A hit gains by how much nearer it is to a right mark than to a wrong one."""
    odds, hits = found.odds.copy(), rounds.frames(found.take(slice(_MOST_REJUDGED)))
    for marks, sign in ((right, 1), (wrong, -1)):
        examples = marked_frames(rounds, marks)
        nearest = [min([_UNLIKE, *(_cost(example.looks, hit.looks) for example in examples)]) for hit in hits]
        odds[: len(hits)] += sign * _ODDS_A_COST * (_UNLIKE - np.array(nearest))
    for marks, certainty in ((right, _CERTAIN), (wrong, -np.inf)):
        for mark in marks:
            odds[found.overlapping(mark.shard, *marked(rounds, mark)[0][:2])] = certainty
    return found._replace(odds=odds).take(np.isfinite(odds)).ranked()


def _cost(first: Array, second: Array) -> float:
    """Each way round, since an extra letter in one shows only from its own side."""
    if not 0.6 < len(first) / len(second) < 1.67:
        return _UNLIKE
    return max(1 - float((a * b[pair_frames(a, b)]).sum()) / len(a) for a, b in ((first, second), (second, first)))
