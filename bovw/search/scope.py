"""The books that one search covers, and the shards that hold them."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from bovw.arrays import Array
from bovw.search.shard_client import Call, ShardClient


class BookOrder(NamedTuple):
    """The library's order, which breaks ties the same way however books lie in shards."""

    first_books: Array
    """For each shard, how many books the shards before it hold."""
    ranks: Array
    """The place in that order of the book `first_books[shard] + row`."""
    words: Array
    """By rank."""

    def ranks_of(self, shards: Array, rows: Array) -> Array:
        return np.asarray(self.ranks[self.first_books[shards] + rows])

    def ranks_in(self, shard: int) -> Array:
        return self.ranks[self.first_books[shard] : self.first_books[shard + 1]]


@dataclass(frozen=True)
class Scope:
    client: ShardClient
    allowed: Mapping[int, Array]
    """Which books to search, in each shard that has any."""
    words: int
    """In those books."""
    order: BookOrder
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """How long the shards have taken over each of their methods."""

    def ask_one[Answer](self, shard: int, call: Call[Answer]) -> Answer:
        return self._ask({shard: call})[shard]

    def ask_all[Answer](self, call_for: Callable[[Array], Call[Answer]]) -> dict[int, Answer]:
        """`call_for` is given each shard's allowed books."""
        return self._ask({shard: call_for(allowed) for shard, allowed in self.allowed.items()})

    def ask_holders[Answer](self, shards: Array, call_for: Callable[[Array], Call[Answer]]) -> dict[int, Answer]:
        """`shards` is a column of a table, and `call_for` is given the numbers of each shard's rows."""
        return self._ask({shard: call_for((shards == shard).nonzero()[0]) for shard in sorted(set(shards.tolist()))})

    def ask_by_row[Answer](self, shards: Array, call_for: Callable[[Array], Call[list[Answer]]]) -> list[Answer]:
        """As `ask_holders`, with one answer for each row, in the table's order."""
        answers = {shard: iter(rows) for shard, rows in self.ask_holders(shards, call_for).items()}
        return [next(answers[shard]) for shard in shards.tolist()]

    def within(self, ranks: Array) -> Scope:
        """Narrow it to the books of these ranks."""
        allowed = {shard: books & np.isin(self.order.ranks_in(shard), ranks) for shard, books in self.allowed.items()}
        return replace(self, allowed={shard: books for shard, books in allowed.items() if books.any()})

    def only(self, shard: int, book: int) -> Scope:
        """Cover one book, whether or not this scope does."""
        return replace(self, allowed={shard: np.arange(len(self.order.ranks_in(shard))) == book})

    def _ask[Answer](self, calls: Mapping[int, Call[Answer]]) -> dict[int, Answer]:
        if not calls:
            return {}
        started = time.perf_counter()
        answers = self.client.ask(calls)
        self.seconds[next(iter(calls.values())).method.__name__] += time.perf_counter() - started
        return answers
