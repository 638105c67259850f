"""Reach a Dask cluster: the user's own, or a new one on this machine."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from bovw.errors import WordspotError

_PATIENCE = 20
_LOCAL_SETTINGS = {
    # The profiler and the system monitors cost a tenth of an ingest, for a dashboard that is off.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.tick.cycle": "5s",
    "distributed.worker.memory.monitor-interval": "1s",
    # By default, freed memory goes back to the system at once, and each page's images fault it in again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 1 << 28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 1 << 25,
    "distributed.nanny.pre-spawn-environ.OPENCV_FOR_THREADS_NUM": 1,
    "distributed.nanny.pre-spawn-environ.PYTHONSAFEPATH": 1,
}


@contextmanager
def connect(address: str | None, workers: int | None) -> Iterator[Client]:
    if address:
        with _join(address) as client:
            yield client
        return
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
        os.environ.clear()
        os.environ.update(environment)


@contextmanager
def _join(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WordspotError(f"can't reach a Dask scheduler at {address}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * _PATIENCE)
        except TimeoutError as error:
            raise WordspotError(f"the Dask scheduler at {address} has no workers") from error
        yield client
