"""Reach a Dask cluster: the user's own, or a new one on this machine."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, Security

from bovw.errors import SourceError, WordspotError
from flows.settings import Settings
from storage.encoders import read_encoder
from storage.index.store import Store
from storage.locations import is_web
from storage.sources.files import open_source

_PATIENCE = 20
_CANT_REACH = "the worker {} can't reach {}; all workers need it at the same place, with the same keys"
_LOCAL_SETTINGS = {
    # `flows.cluster.guard` finds the page that kills a worker, so Dask need not try it again itself.
    "distributed.scheduler.allowed-failures": 0,
    # Workers hold no results to spill, so a paused one would never wake.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
    # The profiler and the monitors cost a tenth of an ingest, for a dashboard that is off.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.tick.cycle": "5s",
    "distributed.worker.memory.monitor-interval": "1s",
    # By default, freed memory goes back to the system at once, and each page's images fault it in again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 1 << 27,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 1 << 25,
    # Each thread, and Arrow, would keep freed memory that no other can use.
    "distributed.nanny.pre-spawn-environ.ARROW_DEFAULT_MEMORY_POOL": "system",
    "distributed.nanny.pre-spawn-environ.MALLOC_ARENA_MAX": 1,
    "distributed.nanny.pre-spawn-environ.PYTHONSAFEPATH": 1,
}


Workers = Callable[[], Client]


@contextmanager
def connect(settings: Settings) -> Iterator[Workers]:
    """The cluster is started or joined when first asked for, which a night with no new books never does."""
    with ExitStack() as stack:
        yield cache(lambda: stack.enter_context(join(settings) if settings.cluster else _start(settings.workers)))


def require_index(client: Client, store: Store, encoder: str) -> None:
    """Fail now, and by name, if a worker can't see the index."""
    if worker := _first_that_fails(client, read_encoder, store, encoder):
        raise WordspotError(_CANT_REACH.format(worker, store.location))


def require_source(client: Client, location: str) -> None:
    if not is_web(location) and (worker := _first_that_fails(client, _look_at, location)):
        raise SourceError(_CANT_REACH.format(worker, location))


def _look_at(location: str) -> None:
    open_source(location)[0].listing(deep=False)


def _first_that_fails(client: Client, function: Callable[..., object], *arguments: Any) -> str | None:
    return next((worker for worker, failed in _on_each(client, _fails, function, *arguments).items() if failed), None)


def _fails(function: Callable[..., object], *arguments: Any) -> bool:
    try:
        function(*arguments)
    except WordspotError, OSError:
        return True
    return False


def _on_each(client: Client, function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
    """Return each worker's answer or error. One that dies just now is no reason to stop."""
    answers = client.run(function, *arguments, on_error="return")
    return {worker: answer for worker, answer in answers.items() if not isinstance(answer, OSError)}


@contextmanager
def _start(workers: int | None) -> Iterator[Client]:
    environment = os.environ.copy()
    try:
        with (
            dask.config.set(_LOCAL_SETTINGS),
            LocalCluster(
                n_workers=workers or CPU_COUNT,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            ) as cluster,
            Client(cluster, set_as_default=False) as client,
        ):
            yield client
    finally:
        # Dask sets the workers' variables in this process, and leaves them.
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)


@contextmanager
def join(settings: Settings, direct_to_workers: bool = False) -> Iterator[Client]:
    address = settings.cluster
    keys: dict[str, Any] = {
        "tls_ca_file": settings.tls_ca,
        "tls_client_cert": settings.tls_cert,
        "tls_client_key": settings.tls_key,
    }
    try:
        security = Security(require_encryption=True, **keys) if any(keys.values()) else None
        client = Client(
            address, timeout=_PATIENCE, security=security, set_as_default=False, direct_to_workers=direct_to_workers
        )
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise WordspotError(f"can't reach a Dask scheduler at {address}: {str(error).splitlines()[0]}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * _PATIENCE)
        except TimeoutError as error:
            raise WordspotError(f"the Dask scheduler at {address} has no workers") from error
        for worker, theirs in _on_each(client, version, "wordspot").items():
            if theirs != version("wordspot"):
                has = f"wordspot {theirs}" if isinstance(theirs, str) else "no wordspot"
                raise WordspotError(f"the worker {worker} has {has}, and this is {version('wordspot')}")
        yield client
