"""Small printed pages with known words, and real processes on loopback."""

import hashlib
import os
import random
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import fontpkg
import pytest
from PIL import Image

from wordspot.demo.typesetter import Typesetter

ROOT = Path(__file__).parent.parent
TOOLS = ROOT / ".ci" / "tools"
WORDSPOT = str(Path(sys.executable).with_name("wordspot"))
TITLE = "=1+1 <img src=x onerror=alert(1)> Voyage"
FILLER = "morning river garden window letter market travel winter bridge candle meadow silver harbour people".split()  # noqa: SIM905


def typesetter(font="EB Garamond", **options):
    return Typesetter(fontpkg.path(font).read_bytes(), **{"width": 760, "height": 520, "wear": 0.4} | options)


@cache
def printed(word, seed=0):
    """A page of filler that holds `word` once. Return its image and that word's box."""
    words = random.Random(seed).choices(FILLER, k=26)
    page = next(typesetter().print([*words[:12], word, *words[12:]], seed))
    return Image.fromarray(page.pixels), dict(page.words)[word]


def write_book(folder, *words, suffix=".png"):
    """One page for each word. The corner's pixels follow from the folder's name, so that no two books are copies."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, word in enumerate(words, 1):
        page = printed(word, number)[0].copy()
        for x, byte in enumerate(hashlib.sha256(os.fsencode(folder.name)).digest()[:16]):
            page.putpixel((x, 0), page.getpixel((x, 0)) - byte % 4)
        page.save(folder / f"{number}{suffix}")
    return folder


def found(library, text, **options):
    return sorted((hit.book, hit.page) for hit in library.search(text, top=None, **options))


def eventually(condition, seconds=90, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"not within {seconds} seconds"
        time.sleep(pause)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


def program(name):
    path = os.pathsep.join([str(Path(sys.executable).parent), str(TOOLS / "conda" / "bin"), os.environ["PATH"]])
    return shutil.which(name, path=path) or pytest.skip(f"needs {name}, which .ci/run installs")


def shared(*parts):
    path = ROOT.parent.joinpath("shared", *parts)
    return path if path.exists() else pytest.skip("needs the real scans in ../shared")


@contextmanager
def running(*command, port=None, env=None, **options):
    """A process that is killed, with all its children, at the end."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    arguments, env = list(map(str, command)), os.environ | (env or {})
    with subprocess.Popen(arguments, env=env, start_new_session=True, **quiet | options) as process:
        try:
            if port:
                eventually(lambda: is_listening(port) or process.poll() is not None)
                assert process.poll() is None
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def dask_cluster(folder, workers=2, scheduler_options=(), worker_options=(), env=None):
    port, scheme = free_port(), "tls" if scheduler_options else "tcp"
    address, local = f"{scheme}://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    scheduler = [program("dask"), "scheduler", "--port", port, "--protocol", scheme, *local, *scheduler_options]
    worker = [program("dask"), "worker", address, "--nworkers", workers, "--nthreads", 1, *local, *worker_options]
    with running(*scheduler, port=port, cwd=folder, env=env), running(*worker, cwd=folder, env=env):
        yield address


def minio_variables():
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}",
        "AWS_ACCESS_KEY_ID": "wordspot",
        "AWS_SECRET_ACCESS_KEY": secrets.token_hex(),
        "AWS_REGION": "us-east-1",
    }


@contextmanager
def minio_server(folder):
    """Yield the URL of an empty bucket, a function that starts the server again, and its process."""
    bucket, port = f"library-{secrets.token_hex(4)}", int(os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2])
    (folder / "data" / bucket).mkdir(parents=True)
    command = [program("minio"), "server", folder / "data", "--address", f"127.0.0.1:{port}"]
    command += ["--certs-dir", folder / "certs", "--console-address", f"127.0.0.1:{free_port()}"]
    env = {"MINIO_ROOT_USER": "wordspot", "MINIO_ROOT_PASSWORD": os.environ["AWS_SECRET_ACCESS_KEY"]}
    env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    with ExitStack() as stack:

        def start():
            return stack.enter_context(running(*command, port=port, env=env))

        yield f"s3://{bucket}", start, start()


@contextmanager
def serving(index, *options):
    port = free_port()
    with running(WORDSPOT, "serve", "--index", index, "--port", port, *options, port=port):
        yield f"http://127.0.0.1:{port}"


def places(answer):
    return [(hit.book, hit.page, hit.box, hit.score) for hit in answer]


def books_of(library):
    """Each book's name, readable pages and words."""
    return [(entry.book.name, entry.book.readable, entry.book.words) for entry in library.view.catalogue.books]


def npm_package(name):
    folder = TOOLS / "npm" / name
    return folder if folder.exists() else pytest.skip(f"needs {name} from npm, which .ci/run fetches")


def client_for(index):
    """The server's app in this process."""
    from fastapi.testclient import TestClient

    from wordspot import Library
    from wordspot.server.app import make_app
    from wordspot.server.authentication import Authentication

    return TestClient(make_app(Library(index, restricted=True), Authentication()), "http://localhost")


def access_by_name(index):
    """What a reader of the server gets of each book. Hidden ones are absent."""
    return {book["name"]: book["access"] for book in client_for(index).get("/api/books").json()["books"]}
