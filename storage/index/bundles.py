"""Bundles: immutable folders of named arrays, as Zarr and Parquet that can be mapped without decoding.

An array named `table/column` goes to `table.parquet`, and any other to the Zarr group `arrays.zarr`.
So do columns of one or two bytes, which Parquet would widen.
`bundle.json` is written last, and lists each file with its size and checksum.
"""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bovw.arrays import Array, Arrays
from bovw.errors import BadIndexError
from storage.books import digest
from storage.index.store import Store


def read_records(store: Store, folder: str, table: str) -> pa.Table:
    try:
        return pq.ParquetFile(pa.BufferReader(store.read(f"{folder}/{table}.parquet"))).read(use_threads=False)
    except (FileNotFoundError, pa.ArrowException) as error:
        raise _damaged(f"{folder}/{table}.parquet") from error


class Bundle:
    def __init__(self, store: Store, folder: str) -> None:
        self.store, self.folder = store, folder
        try:
            self.manifest: dict[str, Any] = json.loads(store.read(f"{folder}/bundle.json"))
            if self.manifest.pop("digest") != digest(self.manifest):
                raise ValueError
        except (FileNotFoundError, ValueError, KeyError) as error:
            raise _damaged(f"{folder}/bundle.json") from error
        self.facts: dict[str, Any] = self.manifest["facts"]

    @property
    def size(self) -> int:
        return sum(file["bytes"] for file in self.manifest["files"].values())

    def arrays(self, only: tuple[str, ...] = ("",)) -> Arrays:
        """Return the arrays whose names start so. Objects of a remote store are kept on local disk."""
        places = [(name, place) for name, place in self.manifest["arrays"].items() if name.startswith(only)]
        maps = {file: self._map(file) for file in {place["file"] for _, place in places if 0 not in place["shape"]}}
        return {name: _view(maps.get(place["file"], b""), **place) for name, place in places}

    @contextmanager
    def checked(self) -> Iterator[Bundle]:
        """Yield it from local disk, for one use. A copy of it gets a new checksum, which would hide any damage."""
        with ExitStack() as stack:
            local = self
            if not self.store.is_local:
                folder = stack.enter_context(TemporaryDirectory())
                for name in (f"{self.folder}/{name}" for name in ("bundle.json", *self.manifest["files"])):
                    with suppress(FileNotFoundError):
                        self.store.download(name, Path(folder, name))
                local = Bundle(Store(folder), self.folder)
            for file in local.damaged_files():
                raise _damaged(file)
            yield local

    @property
    def is_at_hand(self) -> bool:
        """Whether its arrays can be mapped with no download."""
        files = {place["file"] for place in self.manifest["arrays"].values() if 0 not in place["shape"]}
        return all(self.store.is_at_hand(f"{self.folder}/{file}") for file in files)

    def records(self, table: str) -> pa.Table:
        if not self._is_whole(f"{table}.parquet"):
            raise _damaged(f"{self.folder}/{table}.parquet")
        return read_records(self.store, self.folder, table)

    def damaged_files(self) -> list[str]:
        return [f"{self.folder}/{name}" for name in self.manifest["files"] if not self._is_whole(name)]

    def _is_whole(self, name: str) -> bool:
        try:
            return bool(self.store.checksum(f"{self.folder}/{name}") == self.manifest["files"][name]["sha256"])
        except FileNotFoundError:
            return False

    def _map(self, name: str) -> pa.Buffer:
        with suppress(FileNotFoundError):
            path = self.store.path(f"{self.folder}/{name}")
            if path.stat().st_size == self.manifest["files"][name]["bytes"]:
                # Unlike Python's maps, Arrow's outlive their file descriptor, and a library has thousands of files.
                with pa.memory_map(str(path)) as file:
                    return file.read_buffer()
        raise _damaged(f"{self.folder}/{name}")


def _damaged(file: str) -> BadIndexError:
    return BadIndexError(
        f"the index is damaged: {file} is missing or not whole; `wordspot verify` says how to repair it"
    )


def _view(content: Any, file: str, offset: int, dtype: str, shape: list[int]) -> Array:
    count = int(np.prod(shape))
    array = np.frombuffer(content, dtype, count, offset if count else 0).reshape(shape)
    array.flags.writeable = False
    return array
