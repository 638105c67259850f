"""The search that the published methods share: shards vote, the best candidates of all are kept, shards verify them."""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any

import numpy as np

from bovw.arrays import Array, Arrays, Box
from bovw.errors import BadCallError
from bovw.fleet import Scope, stacked
from bovw.query import CERTAIN, Match, Matches, Picture, Query, Typed, Want

_SCORE, _BOOK, _PAGE, _X, _Y = range(5)
_TRIAL_DEPTH = 20


class Shard[Example](ABC):
    def __init__(self, arrays: Arrays) -> None:
        self.arrays, self.codebook = arrays, arrays["codebook"].astype(np.float32)

    @abstractmethod
    def marked(self, page: int, box: Box) -> Example | None:
        """Describe what lies in a box, from the index alone."""

    @abstractmethod
    def vote(self, example: Example, count: int, allowed: Array) -> Array:
        """Return the best candidates, as rows of votes, book, and a place that only this shard need understand."""

    @abstractmethod
    def verify(self, example: Example, candidates: Array) -> Array:
        """Return rows of score, book, page, x, y, width and height."""

    def books_of(self, pages: Array) -> Array:
        return np.searchsorted(self.arrays["book_starts"], pages, side="right") - 1

    def best(self, votes: Array, places: Array, pages: Array, count: int, allowed: Array) -> Array:
        """Ties go to the earlier place."""
        books = self.books_of(pages)
        table = np.column_stack([votes, books, places])[allowed[books] & (votes > 0)]
        if len(table) > count:
            table = table[table[:, 0] >= np.partition(table[:, 0], -count)[-count]]
        return table[np.lexsort((table[:, 2], -table[:, 0]))[:count]]

    def hits(self, scores: Any, pages: Array, boxes: Any) -> Array:
        return np.column_stack([scores, self.books_of(pages), pages, np.reshape(boxes, (-1, 4))])


class Engine[Example](ABC):
    name: str
    depth: int
    """Candidates to verify, unless `top` asks for more."""
    candidates_a_hit = 1
    calibration: tuple[float, float]
    """The score at even odds, and the difference of score that is a factor e."""

    @abstractmethod
    def ways_to_see(self, picture: Array) -> list[Example]: ...

    def search(self, query: Query, want: Want, scope: Scope) -> Matches:
        if isinstance(query, Typed):
            raise BadCallError(
                f"the method {self.name} finds only what it is shown: give an image or a box, or for typed "
                "queries run `wordspot reindex --method frames`"
            )
        if isinstance(query, Picture):
            ways = self.ways_to_see(query.pixels)
        else:
            ways = [way for way in [scope.ask_one("marked", query.shard, query.page, query.box)] if way is not None]
        if not ways:
            raise BadCallError(
                f"nothing to search for was found in {'the image' if isinstance(query, Picture) else 'that box'}"
            )
        run = cache(lambda way, depth: self._run(ways[way], depth, scope))
        way = max(range(len(ways)), key=lambda way: run(way, _TRIAL_DEPTH)[1][:3, _SCORE].sum()) if ways[1:] else 0
        depth = max(self.depth, self.candidates_a_hit * want.least)
        while True:
            shards, hits, was_cut = run(way, depth)
            confident = int((hits[:, _SCORE] >= 0).sum())
            if (exhausted := not was_cut or 2 * confident < depth) or confident > want.most:
                break
            depth *= 3
        for marks, certainty in ((want.right, CERTAIN), (want.wrong, -np.inf)):
            for mark in marks:
                hits[(shards == mark.shard) & (hits[:, _PAGE] == mark.page) & _inside(hits, mark.box), _SCORE] = (
                    certainty
                )
        kept = np.argsort(-hits[:, _SCORE], kind="stable")[: np.isfinite(hits[:, _SCORE]).sum()]
        confident = int((hits[:, _SCORE] >= 0).sum())
        kept = kept[: (count := want.count_for(confident))]
        chances = (1 / (1 + np.exp(-hits[kept, _SCORE]))).tolist()
        found = [
            Match(shard, page, y << 16 | x, ((x, y, w, h),), chance, "")
            for shard, chance, (page, x, y, w, h) in zip(
                shards[kept].tolist(), chances, hits[kept, _PAGE:].clip(0).astype(int).tolist(), strict=True
            )
        ]
        return Matches(found, exhausted and confident <= count)

    def _run(self, example: Example, depth: int, scope: Scope) -> tuple[Array, Array, bool]:
        """Return the hits, best first, with their scores as the logarithm of their odds."""
        shards, table = stacked(scope.ask_all("vote", example, depth), 3)
        best = np.lexsort((table[:, 2], scope.ranks_of(shards, table[:, _BOOK].astype(int)), -table[:, 0]))[:depth]
        shards, hits = stacked(scope.ask_by_row("verify", shards[best], table[best], example), 7)
        hits, ranks = hits.astype(float), scope.ranks_of(shards, hits[:, _BOOK].astype(int))
        hits[:, _SCORE] = (hits[:, _SCORE] - self.calibration[0]) / self.calibration[1]
        order = np.lexsort((hits[:, _X], hits[:, _Y], hits[:, _PAGE], ranks, -hits[:, _SCORE]))
        return shards[order], hits[order], len(best) == depth


def _inside(hits: Array, box: Box) -> Array:
    middles = hits[:, _X : _X + 2] + hits[:, _X + 2 :] / 2 - box[:2]
    return np.asarray(((middles >= 0) & (middles <= box[2:])).all(axis=1))
