"""Array types, and the decorator for compiled loops."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, cast

import numba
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

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile a loop once, keep it on disk, and let other threads run beside it."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def fast_kernel(function: _Function) -> _Function:
    """A `kernel` that may reorder its sums, and so use vector instructions. It must meet no infinity."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)(function))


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
