"""Bundles: immutable folders of named arrays, as Zarr and Parquet that can be mapped without decoding.

An array named `table/column` goes to `table.parquet`, and any other to the Zarr group `arrays.zarr`.
So do columns of one or two bytes, which Parquet would widen.
`bundle.json` is written last, and lists each file with its size and checksum.
"""

import hashlib
import io
import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bovw.arrays import Array, Arrays
from bovw.errors import BadIndexError
from storage.books import digest
from storage.store import Store

Records = dict[str, pa.Table]
"""Tables with text in them, which are read and not mapped."""
_ZARR = "arrays.zarr"
_FOR_OTHER_READERS = "term"
"""Searches find a term's postings by their offset, so this column is packed small and never mapped."""


def write_bundle(
    store: Store, folder: str, arrays: Mapping[str, Array], facts: dict[str, Any], records: Records | None = None
) -> None:
    """Each array is asked for once, and let go when it is written."""
    import zarr  # only writers need it

    files, places, described, tables = {}, {}, dict[str, Any](), defaultdict[str, Arrays](dict)
    group = zarr.create_group(zarr.storage.MemoryStore(described))

    def write(name: str, content: bytes | memoryview) -> None:
        store.write(f"{folder}/{name}", content)
        files[name] = {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}

    def place(name: str, array: Array, file: str, offset: int) -> None:
        places[name] = {"file": file, "offset": offset, "dtype": array.dtype.str, "shape": array.shape}

    def add(name: str, array: Array) -> None:
        table, _, column = name.rpartition("/")
        if table and array.itemsize >= 4:
            tables[table][column] = array
            return
        # An array's one chunk is its own bytes, which Zarr would copy twice to write.
        one_chunk = tuple(max(1, side) for side in array.shape)
        group.create_array(name, shape=array.shape, dtype=array.dtype, chunks=one_chunk, compressors=None)
        place(name, array, file := f"{_ZARR}/{name}/c{'/0' * array.ndim}", 0)
        if array.size:
            write(file, np.ascontiguousarray(array).ravel().view(np.uint8).data)

    for name in arrays:
        add(name, arrays[name])
    for name, description in described.items():
        write(f"{_ZARR}/{name}", description.to_bytes())
    for table, columns in tables.items():
        content, offsets = _plain_parquet(columns)
        write(f"{table}.parquet", content)
        for column, offset in offsets.items():
            place(f"{table}/{column}", columns[column], f"{table}.parquet", offset)
    for table, rows in (records or {}).items():
        write(f"{table}.parquet", parquet_bytes(rows, compression="zstd"))
    manifest = {"facts": facts, "files": files, "arrays": places}
    store.write(f"{folder}/bundle.json", json.dumps(manifest | {"digest": digest(manifest)}).encode())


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

    def arrays(self, cached: bool = True) -> Arrays:
        """Objects of a remote store are kept on local disk, unless they are needed only once."""
        places = self.manifest["arrays"].items()
        maps = {
            file: self._map(file) if cached or self.store.is_local else self.store.read(f"{self.folder}/{file}")
            for file in {place["file"] for _, place in places if 0 not in place["shape"]}
        }
        return {name: _view(maps.get(place["file"], b""), **place) for name, place in places}

    def records(self, table: str) -> pa.Table:
        if not self._is_whole(f"{table}.parquet"):
            raise _damaged(f"{self.folder}/{table}.parquet")
        return read_records(self.store, self.folder, table)

    def damaged_files(self) -> list[str]:
        return [f"{self.folder}/{name}" for name in self.manifest["files"] if not self._is_whole(name)]

    def require_whole(self) -> None:
        """What is copied into a new bundle gets a new checksum, which would hide any damage."""
        for file in self.damaged_files():
            raise _damaged(file)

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


def _plain_parquet(columns: Arrays) -> tuple[bytes, dict[str, int]]:
    """With no nulls, no compression and a single page, a column's chunk ends in its values as they are."""
    schema = pa.schema(
        [pa.field(name, pa.from_numpy_dtype(array.dtype), nullable=False) for name, array in columns.items()]
    )
    content = parquet_bytes(
        pa.table(columns, schema),
        compression={name: "zstd" if name == _FOR_OTHER_READERS else "none" for name in columns},
        column_encoding={name: "DELTA_BINARY_PACKED" if name == _FOR_OTHER_READERS else "PLAIN" for name in columns},
        use_dictionary=False,
        row_group_size=2**31 - 1,
        data_page_size=2**31 - 1,
        max_rows_per_page=2**31 - 1,
    )
    layout, offsets = pq.read_metadata(pa.BufferReader(content)), {}
    for number, (name, array) in enumerate(columns.items()):
        if name != _FOR_OTHER_READERS:
            chunk = layout.row_group(0).column(number) if len(array) else None
            offsets[name] = chunk.data_page_offset + chunk.total_compressed_size - array.nbytes if chunk else 0
            if not content.startswith(np.ascontiguousarray(array).data, offsets[name]):
                raise RuntimeError(f"pyarrow did not write the column {name} in one piece")
    return content, offsets


def parquet_bytes(table: pa.Table, **options: Any) -> bytes:
    # Arrow's own pool could not reuse what NumPy has freed, and would add to a worker's peak.
    pq.write_table(table, sink := io.BytesIO(), memory_pool=pa.system_memory_pool(), **options)
    return sink.getvalue()
