"""Listen, and say where."""

import socket
import sys

import uvicorn

from bovw.errors import WordspotError
from wordspot.library import Library
from wordspot.server.app import make_app


def serve(library: Library, port: int) -> None:
    library.warm_up()
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise WordspotError(
            f"can't listen on port {port}: it is taken or not allowed; choose another with --port"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"Serving at http://127.0.0.1:{listener.getsockname()[1]}/ (Ctrl+C stops)", file=sys.stderr, flush=True)
    uvicorn.Server(uvicorn.Config(make_app(library), log_level="warning")).run([listener])
