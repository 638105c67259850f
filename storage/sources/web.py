"""Fetch manifests and page images politely."""

import ipaddress
import socket
import time
from functools import cache, lru_cache
from importlib.metadata import version
from urllib.parse import urlsplit

import httpx

from bovw.errors import PassingError, UnreadableError
from storage.locations import is_web

REQUESTS_A_SECOND = 4
_TRIES, _TIMEOUT, _MOST_SECONDS, _MOST_REDIRECTS = 4, 30, 120, 8
_next_turn: dict[str, float] = {}


def fetch(url: str, source: str, most_bytes: int, readers: int = 1) -> bytes:
    """Get a URL that `source` named. `readers` is how many processes share the rate for one host."""
    for attempt in range(_TRIES):
        try:
            return _follow(url, source, most_bytes, readers)
        except httpx.HTTPStatusError as error:
            status, asked = error.response.status_code, error.response.headers.get("retry-after", "")
            cause, pause = f"the server answered {status}", min(int(asked), 60) if asked.isdecimal() else 0
            if status < 500 and status not in (408, 429):
                raise UnreadableError(cause) from None
        except (httpx.TransportError, socket.gaierror) as error:
            cause, pause = f"no answer from the server ({type(error).__name__})", 0
        if attempt + 1 < _TRIES:
            time.sleep(max(pause, 2**attempt / 2))
    raise PassingError(f"{cause}, {_TRIES} times")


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
