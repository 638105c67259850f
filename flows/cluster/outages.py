"""Keep a source that has gone out of reach from stalling a run, as each request to it waits and retries."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from bovw.errors import PassingError, SourceError, StorageError
from storage.sources.faults import passing

_MOST_FAILURES = 3
_failures = Counter[tuple[str, str]]()
"""In a row, on this worker, by run and location."""


@contextmanager
def reaching(run: str, location: str) -> Iterator[None]:
    """Turn an outage into a fault that passes. After a few, this run gives the source up."""
    if _failures[run, location] >= _MOST_FAILURES:
        raise PassingError("its source is out of reach")
    try:
        yield
    except (StorageError, SourceError) as error:
        _failures[run, location] += 1
        raise passing(error) from error
    del _failures[run, location]
