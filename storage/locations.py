"""Where things are: a path on disk, an s3:// prefix, or the URL of a manifest."""

import os
import re
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from obstore.store import S3Store


def is_bucket(location: str) -> bool:
    return location.startswith("s3://")


def is_web(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def absolute(location: str | os.PathLike[str], base: Path | None = None) -> str:
    location = os.fspath(location)
    if is_bucket(location) or is_web(location):
        return location.rstrip("/") if is_bucket(location) else location
    return str(((base or Path()) / Path(location).expanduser()).resolve())


def split_source(source: str, base: Path | None = None) -> tuple[str | None, str]:
    """A source is a location, or NAME=LOCATION."""
    named = re.fullmatch(r"([\w.-]+)=(.+)", source)
    if named and not Path(absolute(source, base)).exists():
        return named[1], absolute(named[2], base)
    return None, absolute(source, base)


def absolute_source(source: str, base: Path | None = None) -> str:
    name, location = split_source(source, base)
    return f"{name}={location}" if name else location


@lru_cache(maxsize=16)
def bucket(location: str) -> S3Store:
    """The endpoint and the keys come from the usual AWS_ variables."""
    from obstore.store import S3Store

    endpoint = os.environ.get("AWS_ENDPOINT_URL", os.environ.get("AWS_ENDPOINT", ""))
    name, _, prefix = location.removeprefix("s3://").partition("/")  # not as a URL: keys may hold #, ? and %
    return S3Store(
        name,
        prefix=prefix or None,
        client_options={"allow_http": endpoint.startswith("http://"), "timeout": timedelta(minutes=10)},
        retry_config={"max_retries": 8, "retry_timeout": timedelta(seconds=30)},
    )
