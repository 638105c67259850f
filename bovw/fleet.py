"""The shards that a search asks, wherever they are."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from bovw.arrays import Array

Calls = Mapping[int, tuple[Any, ...]]
"""The arguments for each shard, by its number in the snapshot."""


class Fleet(Protocol):
    def ask(self, name: str, calls: Calls) -> dict[int, Any]:
        """Call one method of some shards. Raise `ShardLostError` if one can't be reached."""

    def missing(self) -> set[int]:
        """Return the shards that can't be reached now."""


@dataclass(frozen=True)
class LocalFleet:
    shards: Sequence[Any]

    def ask(self, name: str, calls: Calls) -> dict[int, Any]:
        return {number: getattr(self.shards[number], name)(*arguments) for number, arguments in calls.items()}

    def missing(self) -> set[int]:
        return set()


@dataclass(frozen=True)
class Scope:
    """What one search covers."""

    fleet: Fleet
    allowed: Mapping[int, Array]
    """Which books to search, in each shard that has any."""
    words: int
    """In those books."""
    first_books: Array
    ranks: Array
    """The place in the library's order of the book `first_books[shard] + row`."""
    book_words: Array
    """By rank."""
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """How long the shards have taken over each kind of call."""

    def ask(self, name: str, calls: Calls) -> dict[int, Any]:
        started = time.perf_counter()
        answers = self.fleet.ask(name, calls)
        self.seconds[name] += time.perf_counter() - started
        return answers

    def ask_one(self, name: str, shard: int, *arguments: Any) -> Any:
        return self.ask(name, {shard: arguments})[shard]

    def ask_all(self, name: str, *arguments: Any) -> dict[int, Any]:
        return self.ask(name, {shard: (*arguments, books) for shard, books in self.allowed.items()})

    def ask_by_row(self, name: str, shards: Array, table: Array, *arguments: Any) -> dict[int, Any]:
        """Give each shard its own rows of a table."""
        return self.ask(name, {shard: (*arguments, table[shards == shard]) for shard in sorted(set(shards.tolist()))})

    def ask_in_order(self, name: str, shards: Array, table: Array) -> list[Any]:
        """Return one answer for each row of a table."""
        answers = {shard: iter(rows) for shard, rows in self.ask_by_row(name, shards, table).items()}
        return [next(answers[shard]) for shard in shards.tolist()]

    def within(self, ranks: Array) -> Scope:
        """Narrow it to the books of these ranks."""
        allowed = {
            shard: books & np.isin(self.ranks[self.first_books[shard] : self.first_books[shard + 1]], ranks)
            for shard, books in self.allowed.items()
        }
        return replace(self, allowed={shard: books for shard, books in allowed.items() if books.any()})

    def only(self, shard: int, book: int) -> Scope:
        """Cover one book, whether or not this scope does."""
        return replace(self, allowed={shard: np.arange(self.first_books[shard + 1] - self.first_books[shard]) == book})

    def ranks_of(self, shards: Array, books: Array) -> Array:
        return np.asarray(self.ranks[self.first_books[shards] + books])


def stacked(tables: Mapping[int, Array], width: int) -> tuple[Array, Array]:
    """Join the shards' tables, and say which shard each row came from."""
    shards = np.array(list(tables), np.int64).repeat([len(table) for table in tables.values()])
    return shards, np.concatenate([np.zeros((0, width), np.int64), *tables.values()])
