"""How a search reaches shards, in this process or on workers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Concatenate, Protocol


class Call[Answer]:
    """A method of a shard with its arguments, which can travel to where the shard is.

    mypy checks the arguments against the method, and knows the type of the answer.
    """

    def __init__[Shard, **Arguments](
        self,
        method: Callable[Concatenate[Shard, Arguments], Answer],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> None:
        self.method: Callable[..., Answer] = method
        self._arguments, self._options = arguments, options

    def on(self, shard: object) -> Answer:
        return self.method(shard, *self._arguments, **self._options)


class ShardClient(Protocol):
    """Shards go by their number in the snapshot."""

    def ask[Answer](self, calls: Mapping[int, Call[Answer]]) -> dict[int, Answer]:
        """Raise `ShardLostError` if a shard can't be reached."""

    def missing(self) -> set[int]:
        """Return the shards that can't be reached now."""


@dataclass(frozen=True)
class LocalShards:
    shards: Sequence[object]

    def ask[Answer](self, calls: Mapping[int, Call[Answer]]) -> dict[int, Answer]:
        return {number: call.on(self.shards[number]) for number, call in calls.items()}

    def missing(self) -> set[int]:
        return set()
