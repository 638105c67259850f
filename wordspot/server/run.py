"""Listen, say where, and take up each new snapshot."""

import logging
import socket
import sys
import threading
import time
import webbrowser

import uvicorn

from bovw.errors import BadCallError, WordspotError
from flows.probe import probe
from storage.locations import is_web
from wordspot.keeper import PathLike
from wordspot.library import Library
from wordspot.server.app import make_app
from wordspot.server.door import LOOPBACK, Door

_REFRESH_SECONDS = 2


def serve(index: PathLike, host: str, port: int, door: Door, open_at: str | None = None) -> None:
    if host not in LOOPBACK and not (door.token or door.public):
        raise BadCallError(f"to listen on {host}, give --token, or --public to let anyone read the library")
    if door.base_url and not is_web(door.base_url):
        raise BadCallError("--base-url must start with http:// or https://")
    library = Library(index, restricted=True)
    probe(library.shelf.catalogue, pages=2)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise WordspotError(f"can't listen on {host}, port {port}: {getattr(error, 'strerror', error)}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
    print(f"Serving at {url}{open_at or ''} (Ctrl+C stops)", file=sys.stderr, flush=True)
    threading.Thread(target=_follow, args=[library], daemon=True).start()
    if open_at is not None:
        threading.Thread(target=webbrowser.open, args=[url + open_at], daemon=True).start()
    uvicorn.Server(uvicorn.Config(make_app(library, door), log_level="warning")).run([listener])


def _follow(library: Library) -> None:
    complaint = ""
    while True:
        time.sleep(_REFRESH_SECONDS)
        try:
            library.refresh()
        except (WordspotError, OSError) as error:
            if complaint != (complaint := str(error)):
                logging.getLogger("wordspot").error(
                    "still serving snapshot %s: %s", library.shelf.snapshot.number, error
                )
