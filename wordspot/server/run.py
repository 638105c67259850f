"""Listen, say where, and take up each new snapshot."""

import logging
import socket
import sys
import threading
import time
import webbrowser
from contextlib import ExitStack

import pyarrow as pa
import uvicorn
from fastapi import FastAPI

from bovw.errors import BadCallError, WordspotError
from flows.serving.probe import probe
from flows.settings import Settings
from storage.locations import is_web
from wordspot.admin import PathLike
from wordspot.library import Library
from wordspot.server.app import make_app
from wordspot.server.authentication import LOOPBACK, Authentication
from wordspot.server.context import Service

_REFRESH_SECONDS = 2


def serve(
    index: PathLike,
    host: str,
    port: int,
    authentication: Authentication,
    open_at: str | None = None,
    cluster: Settings | None = None,
    replicas: int = 1,
) -> None:
    if host not in LOOPBACK and not (authentication.token or authentication.public):
        raise BadCallError(f"to listen on {host}, give --token, or --public to let anyone read the library")
    if authentication.base_url and not is_web(authentication.base_url):
        raise BadCallError("--base-url must start with http:// or https://")
    with ExitStack() as stack:
        place = None
        if cluster:
            from flows.serving.pool import shard_pool  # without a cluster, the server never loads Dask

            place = stack.enter_context(shard_pool(cluster, replicas)).place
        library = Library(index, restricted=True, place=place)
        probe(library.view.opened().searcher, pages=2)
        _listen(make_app(library, authentication), host, port, open_at)


def _listen(app: FastAPI, host: str, port: int, open_at: str | None) -> None:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise WordspotError(f"can't listen on {host}, port {port}: {getattr(error, 'strerror', error)}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
    print(f"Serving at {url}{open_at or ''} (Ctrl+C stops)", file=sys.stderr, flush=True)
    threading.Thread(target=_follow, args=[app.state.service], daemon=True).start()
    if open_at is not None:
        threading.Thread(target=webbrowser.open, args=[url + open_at], daemon=True).start()
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def _follow(service: Service) -> None:
    library, complaint = service.library, ""
    while True:
        time.sleep(_REFRESH_SECONDS)
        pa.system_memory_pool().release_unused()  # each thread would keep the most that it ever freed
        try:
            library.refresh()
            service.metrics.stale.set(0)
        except Exception as error:  # whatever is wrong with the new snapshot, readers keep the old one
            service.metrics.stale.set(1)
            if complaint != (complaint := str(error)):
                logging.getLogger("wordspot").error(
                    "still serving snapshot %s: %s", library.view.snapshot.number, error
                )
