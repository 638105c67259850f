"""Decide whose fault it is when a file can't be read. Only the file's own faults are permanent."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from bovw.errors import PassingError, UnreadableError, WordspotError

_OWN_PACKAGES = ("bovw", "storage", "flows")
_MOST_CHARACTERS = 300


@contextmanager
def decoding() -> Iterator[None]:
    """Decoders raise every kind of error on a damaged file, so the file is blamed unless something else clearly is."""
    try:
        yield
    except WordspotError:
        raise
    except Exception as error:
        is_the_machines = isinstance(error, MemoryError | ImportError) or getattr(error, "errno", None)
        raise (passing(error) if is_the_machines or _is_ours(error) else UnreadableError(_cause(error))) from error


def passing(error: Exception) -> PassingError:
    """Describe a failure that says nothing about the file."""
    if isinstance(error, MemoryError):
        return PassingError("there was not enough memory")
    if isinstance(error, OSError | WordspotError):
        return PassingError(_cause(error))
    return PassingError(f"wordspot failed with {type(error).__name__}: {_cause(error)}")


def _cause(error: Exception) -> str:
    cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return cause.splitlines()[0][:_MOST_CHARACTERS]


def _is_ours(error: Exception) -> bool:
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return frame.f_globals.get("__name__", "").partition(".")[0] in _OWN_PACKAGES
