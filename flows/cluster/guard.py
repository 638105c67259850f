"""Run jobs on Dask so that one which hangs or kills its worker costs only itself."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from distributed import Client, KilledWorker, as_completed

from bovw.errors import PassingError, UnreadableError, WordspotError

_JOBS_A_TASK = 4
_TRIES = 3
_WORKER_SECONDS = 120
"""How long to wait for a worker to come back."""


def guarded_map[Job, Result](
    client: Client, function: Callable[[Job], Result], jobs: Sequence[Job], seconds: float
) -> Iterator[tuple[Job, Result | UnreadableError]]:
    """Yield each job with its result, as they finish. Few are in flight at once, so few share a worker's fate."""
    threads = max(1, sum(client.nthreads().values()))
    size = min(_JOBS_A_TASK, len(jobs) // (8 * threads) + 1)
    batches = (jobs[first : first + size] for first in range(0, len(jobs), size))
    pending, flying, suspects = as_completed(loop=client.loop), {}, list[Job]()

    def launch(count: int) -> None:
        for batch in islice(batches, count):
            future = client.submit(_run_each, function, batch, seconds, pure=False)
            flying[future.key] = batch
            pending.add(future)

    launch(2 * threads + 1)
    for future in pending:
        batch = flying.pop(future.key)
        try:
            results = future.result()
        except KilledWorker:
            suspects += batch
        else:
            yield from zip(batch, results, strict=True)
        launch(1)
    for job in suspects:
        yield job, _alone(client, function, job, seconds)


def _alone[Job, Result](
    client: Client, function: Callable[[Job], Result], job: Job, seconds: float
) -> Result | UnreadableError:
    for _ in range(_TRIES):
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        started = time.monotonic()
        try:
            result: Result = client.submit(_run_each, function, [job], seconds, pure=False).result()[0]
            return result
        except KilledWorker:
            if time.monotonic() - started > seconds:
                return PassingError(f"it took longer than the limit of {seconds:g} seconds")
    return PassingError("it killed its worker, by a crash or for want of memory")


def _run_each[Job, Result](function: Callable[[Job], Result], jobs: Sequence[Job], seconds: float) -> list[Result]:
    results = []
    for job in jobs:
        # Nothing else can stop a decoder's loop. The worker's nanny starts a new process.
        watchdog = threading.Timer(seconds, os._exit, [1])
        watchdog.daemon = True
        watchdog.start()
        try:
            results.append(function(job))
        finally:
            watchdog.cancel()
    return results


class Task[Result]:
    """One call on the cluster, made again if its worker dies."""

    def __init__(self, client: Client, function: Callable[..., Result], *arguments: Any) -> None:
        self._submit: Callable[[], Any] = partial(client.submit, _Call(function, arguments), pure=False, priority=1)
        self._future, self._name = self._submit(), function.__name__.replace("_", " ")

    def result(self) -> Result:
        for _ in range(2 * _TRIES):
            try:
                result: Result = self._future.result()
                return result
            except KilledWorker:
                self._future = self._submit()
        raise WordspotError(f"workers keep dying in the step '{self._name}'; they may need more memory")


class _Call:
    """Hides the arguments from Dask, which would search every one of their pages for futures."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._function, self._arguments, self.__name__ = function, arguments, function.__name__

    def __call__(self) -> Any:
        return self._function(*self._arguments)
