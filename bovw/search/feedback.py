"""Rank again by the hits that a reader has marked right or wrong."""

from collections.abc import Sequence

import numpy as np

from bovw.arrays import Array
from bovw.search.matches import Matches
from bovw.search.matching import Mark, Matcher
from bovw.search.warping import pair_frames

_MOST_RESCORED = 1000
_UNLIKE = 0.3
"""Words whose warp cost is more than this tell nothing about each other."""
_LENGTH_RATIOS = (0.6, 1.67)
"""Nor do words whose lengths differ by more."""
_ODDS_A_COST = 50


def with_feedback(matcher: Matcher, matches: Matches, right: Sequence[Mark], wrong: Sequence[Mark]) -> Matches:
    """A hit gains by how much nearer it is to a right mark than to a wrong one."""
    if not (right or wrong):
        return matches
    odds, hits = matches.odds.copy(), matcher.frames(matches.first(_MOST_RESCORED))
    for marks, sign in ((right, 1), (wrong, -1)):
        marked = [mark.example.frames.embeddings for mark in marks]
        nearest = [min([_UNLIKE, *(_cost(word, hit.embeddings) for word in marked)]) for hit in hits]
        odds[: len(hits)] += sign * _ODDS_A_COST * (_UNLIKE - np.array(nearest))
    overlapping = ([mark.overlaps(matches) for mark in marks] for marks in (right, wrong))
    return matches._replace(odds=odds).judged(*overlapping)


def _cost(first: Array, second: Array) -> float:
    """Each way round, since an extra letter in one shows only from its own side."""
    if not _LENGTH_RATIOS[0] < len(first) / len(second) < _LENGTH_RATIOS[1]:
        return _UNLIKE
    return max(1 - float((a * b[pair_frames(a, b)]).sum()) / len(a) for a, b in ((first, second), (second, first)))
