"""Show a flow and its stages in Prefect where an API is configured, and cost nothing where none is."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from pathlib import Path

_tracked = ContextVar("tracked", default=False)


def run_flow[Result](name: str, body: Callable[[], Result]) -> Result:
    if _tracked.get() or not _has_api():
        return body()
    from prefect import flow

    def run() -> Result:
        with within_flow():
            return body()

    return flow(name=name, persist_result=False)(run)()


@contextmanager
def within_flow() -> Iterator[None]:
    token = _tracked.set(True)
    try:
        yield
    finally:
        _tracked.reset(token)


def stage[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a function a Prefect task within a tracked flow. Stages are few, and each drives many Dask tasks."""

    @wraps(function)
    def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if not _tracked.get():
            return function(*arguments, **keywords)
        from prefect import task

        def call() -> Result:
            return function(*arguments, **keywords)

        return task(name=function.__name__.strip("_").replace("_", " "), persist_result=False)(call)()

    return run


def _has_api() -> bool:
    """Importing Prefect takes seconds, so ask it only if one of its places for settings names an API."""
    home = Path(os.environ.get("PREFECT_HOME", "~/.prefect")).expanduser()
    places = [
        Path(os.environ.get("PREFECT_PROFILES_PATH", home / "profiles.toml")),
        *map(Path, ("prefect.toml", ".env", "pyproject.toml")),
    ]
    texts = (file.name.encode() + file.read_bytes().lower() for file in places if file.is_file())
    if not os.environ.get("PREFECT_API_URL") and not any(
        all(word in text for word in (b"prefect", b"api", b"url")) for text in texts
    ):
        return False
    from prefect.settings import get_current_settings

    return bool(get_current_settings().api.url)
