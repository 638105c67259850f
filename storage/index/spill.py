"""Keep pages' large arrays in a temporary file, so that building a shard takes little more memory than its postings."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import SEEK_END
from typing import IO, NamedTuple

import numpy as np

from bovw.arrays import Array, Named

_LEAST_BYTES = 2048


class _Place(NamedTuple):
    offset: int
    size: int
    dtype: np.dtype
    shape: tuple[int, ...]


class SpillFile:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def keep(self, arrays: Named) -> Named:
        """Small arrays are copied, as they may be views of a whole shard."""
        return _Spilled(self._file, {name: self._put(array) for name, array in arrays.items()})

    def _put(self, array: Array) -> Array | _Place:
        if array.nbytes < _LEAST_BYTES:
            return array.copy()
        place = _Place(self._file.seek(0, SEEK_END), array.nbytes, array.dtype, array.shape)
        self._file.write(array.tobytes())
        return place


class _Spilled(Mapping[str, Array]):
    def __init__(self, file: IO[bytes], entries: dict[str, Array | _Place]) -> None:
        self._file, self._entries = file, entries

    def __getitem__(self, name: str) -> Array:
        if not isinstance(entry := self._entries[name], _Place):
            return entry
        self._file.seek(entry.offset)
        content = bytearray(self._file.read(entry.size))
        return np.frombuffer(content, entry.dtype).reshape(entry.shape)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


@contextmanager
def open_spill_file() -> Iterator[SpillFile]:
    with tempfile.TemporaryFile() as file:
        yield SpillFile(file)
