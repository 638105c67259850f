"""The history of search latency against the library's size: one Parquet file of one row for each probe."""

import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import lru_cache

import pyarrow as pa

from bovw.errors import BadIndexError
from storage.index.bundle_writer import parquet_bytes
from storage.index.bundles import read_records
from storage.index.store import Store

_FOLDER = "latency"


@dataclass(frozen=True)
class Latency:
    time: datetime
    after: str
    """`ingest` or `reindex`."""
    snapshot: int
    words: int
    shards: int
    bytes: int
    queries: int
    p50_ms: float
    p95_ms: float
    p99_ms: float


def record_latency(store: Store, latency: Latency) -> None:
    name = f"{latency.time:%Y%m%dT%H%M%S%f}-{latency.after}-{uuid.uuid4().hex[:8]}"
    store.write(f"{_FOLDER}/{name}.parquet", parquet_bytes(pa.Table.from_pylist([asdict(latency)])))


def latency_history(store: Store, after: str = "", last: int = 0) -> list[Latency]:
    """Return the probes, oldest first: all, or the `last` ones `after` one kind of run."""
    history = []
    for name in [name for name in store.names(_FOLDER) if name.endswith(".parquet") and after in name][-last:]:
        with suppress(BadIndexError):  # a lost measurement is no reason to show none
            history.append(_read(store, name.removesuffix(".parquet")))
    return history


@lru_cache(maxsize=1 << 14)
def _read(store: Store, name: str) -> Latency:
    return Latency(**read_records(store, _FOLDER, name).to_pylist()[0])
