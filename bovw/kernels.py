"""The decorators for compiled loops."""

import hashlib
from collections.abc import Callable, Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, cast

import numba


def _sources(folder: Traversable) -> Iterator[bytes]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            yield entry.read_bytes()
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _sources(entry)


_EDITION = hashlib.sha256(b"".join(_sources(files("bovw")))).hexdigest()[:8]


def kernel[Function: Callable[..., Any]](function: Function, fastmath: bool = False) -> Function:
    """Compile a loop once, keep it on disk, and let other threads run beside it."""
    # numba watches only a loop's own file, so after an upgrade it would keep old code and constants from the others.
    function.__qualname__ += f"_{_EDITION}"
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=fastmath)(function))


def fast_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A `kernel` that may reorder its sums, and so use vector instructions. It must meet no infinity."""
    return kernel(function, fastmath=True)
