"""An object store on loopback, for the faults that MinIO can't be made to have."""

import os
import re
import secrets
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from unittest import mock


@contextmanager
def fake_s3():
    """A read of a range that holds `bad_byte` is refused."""
    s3 = SimpleNamespace(bucket=f"s3://fake-{secrets.token_hex(4)}", objects={}, conflicts=Counter(), bad_byte=-1)
    s3.heeds_conditions = True

    class Handler(BaseHTTPRequestHandler):
        @property
        def key(self):
            return self.path.split("/", 2)[-1]

        def answer(self, status, content=b"", **headers):
            self.send_response(status)
            headers |= {"content-length": len(content), "etag": '"1"', "last-modified": "Sun, 06 Nov 1994 08:49:37 GMT"}
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            self.wfile.write(content * (self.command != "HEAD"))

        def do_PUT(self):
            content = self.rfile.read(int(self.headers["content-length"]))
            if s3.conflicts[self.key]:
                s3.conflicts[self.key] -= 1
                return self.answer(409)
            if s3.heeds_conditions and self.headers["if-none-match"] and self.key in s3.objects:
                return self.answer(412)
            s3.objects[self.key] = content
            return self.answer(200)

        def do_POST(self):
            keys = re.findall("<Key>(.*?)</Key>", self.rfile.read(int(self.headers["content-length"])).decode())
            s3.objects = {key: content for key, content in s3.objects.items() if key not in keys}
            deleted = "".join(f"<Deleted><Key>{key}</Key></Deleted>" for key in keys)
            self.answer(200, f"<DeleteResult>{deleted}</DeleteResult>".encode())

        def do_GET(self):
            if (content := s3.objects.get(self.key)) is None:
                return self.answer(404)
            if not self.headers["range"]:
                return self.answer(200, content)
            first, last = map(int, re.findall(r"\d+", self.headers["range"]))
            if first <= s3.bad_byte <= last:
                return self.answer(403)
            return self.answer(206, content[first : last + 1], content_range=f"bytes {first}-{last}/{len(content)}")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        mock.patch.dict(os.environ, AWS_ENDPOINT_URL=f"http://127.0.0.1:{server.server_port}"),
    ):
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield s3
        server.shutdown()
