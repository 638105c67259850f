"""Write the bundles that `storage.index.bundles` reads. Large arrays pass through in pieces."""

import hashlib
import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bovw.arrays import Array, Arrays, Streamed
from storage.books import digest
from storage.index.store import Store

_ZARR, _PIECE = "arrays.zarr", 1 << 20
_FOR_OTHER_READERS = "term"
"""Searches find a term's postings by their offset, so this column is packed small and never mapped."""


def write_bundle(store: Store, folder: str, arrays: Streamed, facts: dict[str, Any]) -> None:
    writer = BundleWriter(store, folder)
    writer.add(arrays)
    writer.finish(facts)


class BundleWriter:
    def __init__(self, store: Store, folder: str) -> None:
        self._store, self._folder = store, folder
        self._files, self._places, self._described = dict[str, Any](), dict[str, Any](), dict[str, Any]()

    @cached_property
    def _group(self) -> Any:
        import zarr  # only writers of arrays need it

        return zarr.create_group(zarr.storage.MemoryStore(self._described))

    def add(self, arrays: Streamed) -> None:
        """All columns of a table come in one call."""
        tables = defaultdict[str, list[str]](list)
        for name, array in arrays.items():
            if "/" in name:
                tables[name.rpartition("/")[0]].append(name)
            else:
                self._add_array(name, array)
        for table, names in tables.items():
            self._add_table(table, {name: _whole(arrays[name]) for name in names})

    def add_records(self, table: str, rows: pa.Table) -> None:
        """Tables with text in them are read, and not mapped."""
        self._add_file(f"{table}.parquet", [parquet_bytes(rows, compression="zstd")])

    def finish(self, facts: dict[str, Any]) -> None:
        for name, description in self._described.items():
            self._add_file(f"{_ZARR}/{name}", [description.to_bytes()])
        manifest = {"facts": facts, "files": self._files, "arrays": self._places}
        self._store.write(f"{self._folder}/bundle.json", json.dumps(manifest | {"digest": digest(manifest)}).encode())

    def _add_array(self, name: str, array: Array | Iterator[Array]) -> None:
        """An array's one chunk is its own bytes, which Zarr would need all at once."""
        pieces = iter([array]) if isinstance(array, np.ndarray) else array
        first, rows = next(pieces), 0

        def contents() -> Iterator[memoryview]:
            nonlocal rows
            for piece in chain([first], pieces):
                rows += len(piece)
                yield np.ascontiguousarray(piece, first.dtype).ravel().view(np.uint8).data

        self._add_file(file := f"{_ZARR}/{name}/c{'/0' * first.ndim}", contents())
        shape = (rows, *first.shape[1:])
        one_chunk = tuple(max(1, side) for side in shape)
        self._group.create_array(name, shape=shape, dtype=first.dtype, chunks=one_chunk, compressors=None)
        self._places[name] = {"file": file, "offset": 0, "dtype": first.dtype.str, "shape": shape}

    def _add_table(self, table: str, columns: Arrays) -> None:
        for name in [name for name, column in columns.items() if column.itemsize < 4]:
            self._add_array(name, columns.pop(name))
        if not columns:
            return
        with TemporaryFile() as scratch:
            offsets = _plain_parquet({name.rpartition("/")[2]: column for name, column in columns.items()}, scratch)
            scratch.seek(0)
            self._add_file(file := f"{table}.parquet", iter(lambda: scratch.read(_PIECE), b""))
        for column, offset in offsets.items():
            array = columns[name := f"{table}/{column}"]
            self._places[name] = {"file": file, "offset": offset, "dtype": array.dtype.str, "shape": array.shape}

    def _add_file(self, name: str, pieces: Iterable[bytes | memoryview]) -> None:
        """Nothing is written for an empty one."""
        checksum, size, pieces = hashlib.sha256(), 0, filter(len, pieces)

        def counted(piece: bytes | memoryview) -> bytes | memoryview:
            nonlocal size
            size += len(piece)
            checksum.update(piece)
            return piece

        if first := next(pieces, None):
            self._store.write(f"{self._folder}/{name}", map(counted, chain([first], pieces)))
            self._files[name] = {"bytes": size, "sha256": checksum.hexdigest()}


def _whole(array: Array | Iterator[Array]) -> Array:
    if isinstance(array, np.ndarray):
        return array
    return pieces[0] if len(pieces := list(array)) == 1 else np.concatenate(pieces)


def _plain_parquet(columns: Arrays, file: IO[bytes]) -> dict[str, int]:
    """With no nulls, no compression and a single page, a column's chunk ends in its values. Return their offsets."""
    schema = pa.schema(
        [pa.field(name, pa.from_numpy_dtype(array.dtype), nullable=False) for name, array in columns.items()]
    )
    pq.write_table(
        pa.table(columns, schema),
        file,
        compression={name: "zstd" if name == _FOR_OTHER_READERS else "none" for name in columns},
        column_encoding={name: "DELTA_BINARY_PACKED" if name == _FOR_OTHER_READERS else "PLAIN" for name in columns},
        use_dictionary=False,
        row_group_size=2**31 - 1,
        data_page_size=2**31 - 1,
        max_rows_per_page=2**31 - 1,
        # Arrow's own pool could not reuse what NumPy has freed, and would add to a worker's peak.
        memory_pool=pa.system_memory_pool(),
    )
    file.flush()
    layout, offsets = pq.read_metadata(file), {}
    for number, (name, array) in enumerate(columns.items()):
        if name != _FOR_OTHER_READERS:
            chunk = layout.row_group(0).column(number) if len(array) else None
            offsets[name] = chunk.data_page_offset + chunk.total_compressed_size - array.nbytes if chunk else 0
            file.seek(offsets[name])
            if any(
                file.read(part.nbytes) != part.tobytes() for part in np.array_split(array, array.nbytes // _PIECE + 1)
            ):
                raise RuntimeError(f"pyarrow did not write the column {name} in one piece")
    return offsets


def parquet_bytes(table: pa.Table, **options: Any) -> bytes:
    pq.write_table(table, sink := io.BytesIO(), **options)
    return sink.getvalue()
