"""Fetch manifests and page images politely."""

import ipaddress
import socket
import time
from email.utils import mktime_tz, parsedate_tz
from functools import cache, lru_cache
from http import HTTPStatus
from importlib.metadata import version
from urllib.parse import urlsplit

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from bovw.errors import PassingError, StorageError, UnreadableError
from storage.locations import is_web

REQUESTS_A_SECOND = 4
_TRIES, _TIMEOUT, _MOST_SECONDS, _MOST_REDIRECTS = 4, 30, 120, 8
_MOST_PAUSE, _BACKOFF = 60, wait_exponential(multiplier=0.5)
"""In seconds."""
_next_turn: dict[str, float] = {}


class _ServerBusyError(Exception):
    def __init__(self, cause: str, pause: float = 0) -> None:
        self.cause, self.pause = cause, pause


def fetch(url: str, source: str, most_bytes: int, readers: int = 1) -> bytes:
    """Get a URL that `source` named. `readers` is how many processes share the rate for one host."""
    retrying = Retrying(
        retry=retry_if_exception_type(_ServerBusyError),
        stop=stop_after_attempt(_TRIES),
        wait=_wait,
        sleep=time.sleep,
        reraise=True,
    )
    try:
        return retrying(_fetch_once, url, source, most_bytes, readers)
    except _ServerBusyError as error:
        raise StorageError(urlsplit(url).netloc, f"{error.cause}, {_TRIES} times") from None


def _fetch_once(url: str, source: str, most_bytes: int, readers: int) -> bytes:
    try:
        return _follow(url, source, most_bytes, readers)
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        cause = f"the server answered {status}"
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):  # about us, and not about the page
            raise PassingError(cause) from None
        if error.response.is_server_error or status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS):
            raise _ServerBusyError(cause, _pause(error.response.headers.get("retry-after", ""))) from None
        raise UnreadableError(cause) from None
    except (httpx.TransportError, socket.gaierror) as error:
        raise _ServerBusyError(f"no answer from the server ({type(error).__name__})") from None


def _wait(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    return max(_BACKOFF(state), error.pause if isinstance(error, _ServerBusyError) else 0)


def _pause(retry_after: str) -> float:
    """The header holds seconds, or a date."""
    date = parsedate_tz(retry_after)
    seconds = mktime_tz(date) - time.time() if date else int(retry_after) if retry_after.isdecimal() else 0
    return min(seconds, _MOST_PAUSE)


def _follow(url: str, source: str, most_bytes: int, readers: int) -> bytes:
    for _ in range(_MOST_REDIRECTS):
        if not is_web(url):
            raise UnreadableError("only http and https addresses are fetched")
        host = urlsplit(url).hostname or ""
        if is_web(source) and _is_private(host) and not _is_private(urlsplit(source).hostname or ""):
            raise UnreadableError("a public manifest may not name an address in a private network")
        time.sleep(max(0, _next_turn.get(host, 0) - time.monotonic()))
        _next_turn[host] = (started := time.monotonic()) + readers / REQUESTS_A_SECOND
        with _client().stream("GET", url) as response:
            if response.next_request:
                url = str(response.next_request.url)
                continue
            content = bytearray()
            for chunk in response.raise_for_status().iter_bytes(1 << 16):
                content += chunk
                if len(content) > most_bytes:
                    raise UnreadableError(f"the download is over the limit of {most_bytes:,} bytes")
                if time.monotonic() - started > _MOST_SECONDS:
                    raise PassingError(f"the download took over {_MOST_SECONDS} seconds")
            return bytes(content)
    raise UnreadableError("too many redirects")


@lru_cache(maxsize=256)
def _is_private(host: str) -> bool:
    return any(not ipaddress.ip_address(entry[4][0]).is_global for entry in socket.getaddrinfo(host, None))


@cache
def _client() -> httpx.Client:
    return httpx.Client(timeout=_TIMEOUT, headers={"user-agent": f"wordspot/{version('wordspot')}"})
