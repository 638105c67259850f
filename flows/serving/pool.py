"""Place shards on a Dask cluster's workers as actors, and ask them side by side."""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple, Protocol, cast

from distributed import Client

from bovw.errors import ShardLostError, WordspotError
from bovw.search.shard_client import Call
from flows.cluster.connection import join
from flows.settings import Settings
from storage.index.bundles import Bundle
from storage.index.catalogue import Catalogue
from storage.index.searcher import open_engine
from storage.index.store import Store

_TEND_SECONDS, _CHECK_SECONDS = 0.5, 0.05
_URGENT = 100
"""Goes before an ingest on the same cluster."""
_PATIENCE, _PATIENCE_WITH_A_SPARE, _LOAD_SECONDS = 90, 10, 600
_log = logging.getLogger("wordspot")


class _Shard(NamedTuple):
    store: Store
    method: str
    encoder: str
    vocabulary: str
    name: str


@dataclass(frozen=True)
class _Parcel[Content]:
    """Dask would take a list or a dict apart, and send each piece by itself."""

    content: Content


class _Host:
    """The actor. It maps a shard when first asked, so it can still answer for a snapshot that has just passed."""

    def __init__(self) -> None:
        self._open: dict[_Shard, object] = {}

    def ask[Answer](self, calls: _Parcel[list[tuple[_Shard, Call[Answer]]]]) -> _Parcel[list[Answer]]:
        for shard, _ in calls.content:
            self._open[shard] = self._open.get(shard) or _load(shard)
        return _Parcel([call.on(self._open[shard]) for shard, call in calls.content])

    def keep(self, shards: _Parcel[set[_Shard]]) -> None:
        self._open = {shard: opened for shard, opened in self._open.items() if shard in shards.content}
        for store in {shard.store for shard in shards.content}:
            store.trim_cache([shard.name for shard in shards.content])


class _Reply[Answer](Protocol):
    def result(self, timeout: float) -> Answer: ...


class _Actor(Protocol):
    """A `_Host`, as Dask shows it to other processes."""

    def ask[Answer](self, calls: _Parcel[list[tuple[_Shard, Call[Answer]]]]) -> _Reply[_Parcel[list[Answer]]]: ...

    def keep(self, shards: _Parcel[set[_Shard]]) -> _Reply[None]: ...


def _load(shard: _Shard) -> object:
    engine = open_engine(shard.store, shard.method, shard.encoder, shard.vocabulary)
    return engine.shard(Bundle(shard.store, f"shards/{shard.name}").arrays())


def _fetch(shard: _Parcel[_Shard]) -> None:
    """Outside the actor, so that a download to the worker's disk holds up no search."""
    _load(shard.content)


class ShardPool:
    """Keeps each shard of the last two snapshots on `replicas` workers, as workers come and go."""

    def __init__(self, settings: Settings, replicas: int) -> None:
        self._settings, self._replicas = settings, replicas
        self._connection, self._tending, self._closed = ExitStack(), threading.Lock(), threading.Event()
        self._client = self._connect()
        self._wanted: list[list[_Shard]] = []
        self._hosts: dict[str, _Actor] = {}
        self._placed: dict[_Shard, list[tuple[str, _Actor]]] = {}
        threading.Thread(target=self._keep_tending, daemon=True).start()

    def place(self, catalogue: Catalogue) -> RemoteShards:
        """Return once the snapshot's shards are placed, as far as there are workers."""
        snapshot = catalogue.snapshot
        shared = catalogue.store, snapshot.method, snapshot.encoder, snapshot.vocabulary
        shards = [_Shard(*shared, name) for name in snapshot.shards]
        self._wanted = [shards, *self._wanted[:1]]
        self._tend()
        return RemoteShards(self, shards)

    def close(self) -> None:
        self._closed.set()
        with self._tending:
            self._connection.close()

    def holders(self, shard: _Shard) -> list[tuple[str, _Actor]]:
        """Return the address and actor of each living worker that has the shard."""
        return [(address, host) for address, host in self._placed.get(shard, ()) if self.is_alive(address, host)]

    def is_alive(self, address: str, host: _Actor) -> bool:
        return self._hosts.get(address) is host

    def drop(self, address: str) -> None:
        self._hosts.pop(address, None)

    def _connect(self) -> Client:
        self._connection.close()
        return self._connection.enter_context(join(self._settings, direct_to_workers=True))

    def _keep_tending(self) -> None:
        complaint = ""
        while not self._closed.wait(_TEND_SECONDS):
            try:
                self._tend()
            except Exception as error:  # whatever the cluster did, it may be back in a moment
                if complaint != (complaint := str(error)):
                    _log.error("can't place shards: %s", error)

    def _tend(self) -> None:
        with self._tending:
            if self._closed.is_set():
                return
            if self._client.status == "closed":
                self._hosts.clear()
                self._client = self._connect()
            for address in sorted(self._living() - self._hosts.keys()):
                with suppress(Exception):  # a worker that can't start an actor gets no shards
                    self._hosts[address] = self._start_host(address)
            self._place()

    def _living(self) -> set[str]:
        workers = set(self._client.nthreads())
        for address in self._hosts.keys() - workers:
            self.drop(address)
        return workers

    def _start_host(self, address: str) -> _Actor:
        # An actor binds to the current client when first used, and until then only this future keeps it alive.
        future = self._client.submit(_Host, actor=True, workers=[address], pure=False, priority=_URGENT)
        with self._client.as_current():
            host = cast(_Actor, future.result(_PATIENCE_WITH_A_SPARE))
            host.keep(_Parcel(set())).result(_PATIENCE_WITH_A_SPARE)
        return host

    def _place(self) -> None:
        before, hosts = self._placed, dict(self._hosts)
        placed = {shard: self.holders(shard) for shards in self._wanted for shard in shards}
        latest, loading = self._wanted[0] if self._wanted else [], []
        loads = Counter(address for shard in latest for address, _ in placed[shard])
        for shard in latest:
            others = sorted(hosts.keys() - dict(placed[shard]).keys(), key=lambda address: (loads[address], address))
            for address in others[: self._replicas - len(placed[shard])]:
                loads[address] += 1
                fetch = self._client.submit(_fetch, _Parcel(shard), workers=[address], pure=False, priority=_URGENT)
                loading.append((shard, address, fetch))
        self._placed = placed
        for shard, address, future in loading:
            deadline = time.monotonic() + _LOAD_SECONDS
            while not future.done() and address in self._living() and time.monotonic() < deadline:
                time.sleep(_CHECK_SECONDS)
            if future.status == "finished":
                placed[shard] = [*placed[shard], (address, hosts[address])]
            elif future.status == "error" and isinstance(error := future.exception(), WordspotError):
                raise error
        if before.keys() - placed.keys():
            for host in hosts.values():
                host.keep(_Parcel(set(placed)))


@dataclass(frozen=True)
class RemoteShards:
    pool: ShardPool
    shards: list[_Shard]

    def missing(self) -> set[int]:
        return {number for number, shard in enumerate(self.shards) if not self.pool.holders(shard)}

    def ask[Answer](self, calls: Mapping[int, Call[Answer]]) -> dict[int, Answer]:
        answers: dict[int, Answer] = {}
        while unanswered := [number for number in calls if number not in answers]:
            shares, hosts, patience = defaultdict[str, list[int]](list), {}, _PATIENCE_WITH_A_SPARE
            for number in unanswered:
                if not (holders := self.pool.holders(self.shards[number])):
                    raise ShardLostError
                address, host = min(holders, key=lambda holder: len(shares.get(holder[0], ())))
                shares[address].append(number)
                hosts[address], patience = host, patience if len(holders) > 1 else _PATIENCE
            replies = {}
            for address, numbers in shares.items():
                with self._dropping(address):
                    replies[address] = hosts[address].ask(_Parcel([(self.shards[n], calls[n]) for n in numbers]))
            for address, reply in replies.items():
                with self._dropping(address):
                    answers |= zip(shares[address], self._wait(reply, address, hosts[address], patience), strict=True)
        return {number: answers[number] for number in calls}

    @contextmanager
    def _dropping(self, address: str) -> Iterator[None]:
        try:
            yield
        except OSError, RuntimeError:
            self.pool.drop(address)

    def _wait[Answer](self, reply: _Reply[_Parcel[Answer]], address: str, host: _Actor, patience: float) -> Answer:
        """Dask keeps dialling a dead worker long after the scheduler has given it up."""
        deadline = time.monotonic() + patience
        while self.pool.is_alive(address, host) and time.monotonic() < deadline:
            with suppress(TimeoutError):
                return reply.result(_CHECK_SECONDS).content
        raise TimeoutError


@contextmanager
def shard_pool(settings: Settings, replicas: int = 1) -> Iterator[ShardPool]:
    with closing(ShardPool(settings, replicas)) as pool:
        yield pool
