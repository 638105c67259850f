"""Array types, and a few small operations on arrays."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Named = Mapping[str, Array]
"""Arrays that may be read anew each time that one is asked for."""
Streamed = Mapping[str, Array | Iterator[Array]]
"""Arrays that may come once, in pieces, to be laid end to end."""
Box = tuple[int, int, int, int]
"""x, y, width and height in whole pixels of a page."""


def unit(vectors: Array) -> Array:
    """Scale each row to length 1."""
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9), np.float32)


def places_of(flags: Array) -> tuple[Array, Array]:
    """Return the rows and columns of an image's true values, several times as fast as `np.nonzero`."""
    return np.divmod(np.flatnonzero(flags), flags.shape[1])


def runs(flags: Array) -> Array:
    """Return rows of first and end index for each run of true values."""
    padded = np.zeros(len(flags) + 2, bool)
    padded[1:-1] = flags
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def take[Table: tuple[Array, ...]](table: Table, rows: Array | slice) -> Table:
    """Return some rows of a table, which is a NamedTuple of columns."""
    if isinstance(rows, slice) or rows.dtype == bool:
        return tuple.__new__(type(table), [column[rows] for column in table])
    return tuple.__new__(type(table), [column.take(rows, axis=0) for column in table])  # faster than indexing


def concatenate[Table: tuple[Array, ...]](tables: Sequence[Table]) -> Table:
    """Lay one table or more end to end."""
    if len(tables) == 1:
        return tables[0]
    return tuple.__new__(type(tables[0]), [np.concatenate(columns) for columns in zip(*tables, strict=True)])
