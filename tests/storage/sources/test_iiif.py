import io
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from fastapi.testclient import TestClient

from bovw.errors import StorageError
from storage.sources import web
from storage.sources.iiif import read_manifest
from tests.support import found, printed, shared
from wordspot import Library
from wordspot.server.app import make_app
from wordspot.server.authentication import Authentication


def manifest(version, images):
    size = {"width": 1520, "height": 1040}
    if version == 2:
        canvases = [{"@id": f"urn:c{n}", "images": [{"resource": image}]} | size for n, image in enumerate(images)]
        return {"@type": "sc:Manifest", "label": "Tigers", "sequences": [{"canvases": canvases}]}
    canvases = [{"id": f"urn:c{n}", "items": [{"items": [{"body": image}]}]} | size for n, image in enumerate(images)]
    return {"type": "Manifest", "label": {"en": ["Tigers"]}, "items": canvases}


@pytest.fixture
def site():
    """Serves `files`, fails once for a path with `busy` in it, and never answers for `slow`."""
    files, asked = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if "slow" in self.path:
                return time.sleep(0.3)
            busy = "busy" in self.path and asked.count(self.path) == 1
            self.send_response(503 if busy else 200 if self.path in files else 404)
            self.end_headers()
            return self.wfile.write(files.get(self.path, b""))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", files, asked
        server.shutdown()


@pytest.mark.parametrize("version", [2, 3])
def test_a_manifest_is_a_book_that_keeps_its_canvases(ingest, site, tmp_path, version):
    (url, files, _), (page, box) = site, printed("elephant")
    page.save(content := io.BytesIO(), "JPEG")
    page.save(tmp_path / "local.png")
    images = [{"@id": f"{url}/gone.jpg"}, {"service": {"@id": f"{url}/busy"}}, {"@id": f"file://{tmp_path}/local.png"}]
    files["/busy/full/full/0/default.jpg"] = content.getvalue()
    files["/tigers/manifest.json"] = json.dumps(manifest(version, images)).encode()
    library = ingest(f"{url}/tigers/manifest.json")
    assert found(library, "elephant", where="title=Tigers") == [("tigers", 2)]
    causes = [failure.cause for failure in library.report.failed]
    assert causes == ["the server answered 404", "only http and https addresses are fetched"]
    client = TestClient(make_app(Library(tmp_path / "index", restricted=True), Authentication()), "http://localhost")
    canvas, _, region = client.get("/iiif/search?q=elephant").json()["resources"][0]["on"].partition("#xywh=")
    assert canvas == "urn:c1"
    assert abs(int(region.split(",")[0]) - 2 * box[0]) < 16


def test_requests_wait_their_turn_and_time_out(site, monkeypatch):
    (url, _, asked), pauses = site, []
    monkeypatch.setattr(web, "_client", lambda: web.httpx.Client(timeout=0.1))
    monkeypatch.setattr(web, "time", type("Clock", (), {"sleep": pauses.append, "monotonic": lambda: 1e9}))
    monkeypatch.setattr(web, "_next_turn", {})
    with pytest.raises(StorageError, match=r"ReadTimeout\), 4 times"):
        web.fetch(f"{url}/slow", url, 100)
    assert len(asked) == 4
    assert pauses == [0, 0.5, 0.25, 1, 0.25, 2, 0.25]


@pytest.mark.parametrize(("name", "pages"), [("v3-book", 5), ("v3-newspaper", 2), ("v2-biblissima", 22)])
def test_real_manifests(name, pages):
    assert len(read_manifest(shared("data/formats/iiif", f"{name}.json").read_bytes())[0]) == pages


LOGIN = {"@id": "https://x/login", "@type": "AuthCookieService1", "profile": "http://iiif.io/api/auth/1/login"}
THREE = {"id": "https://x/i", "type": "ImageService3", "profile": "level1"}
TWO = {"@id": "https://x/i", "profile": ["http://iiif.io/api/image/2/level1.json", {"formats": ["png"]}]}


@pytest.mark.parametrize(
    ("body", "url"),
    [
        ({"service": [THREE]}, "i/full/max/0/default.jpg"),
        ({"service": [{"id": "https://x/i", "profile": "level2"}]}, "i/full/max/0/default.jpg"),
        ({"service": [THREE | {"type": "ImageService2"}]}, "i/full/full/0/default.jpg"),
        ({"service": TWO}, "i/full/full/0/default.jpg"),
        ({"service": TWO | {"profile": "http://iiif.io/api/image/1/level1.json"}}, "i/full/full/0/native.jpg"),
        ({"service": [LOGIN, THREE]}, "i/full/max/0/default.jpg"),
        ({"id": "https://x/1.jpg", "service": [LOGIN]}, "1.jpg"),
        ({"type": "SpecificResource", "id": "urn:part", "source": "https://x/1.jpg"}, "1.jpg"),
        (
            {
                "type": "SpecificResource",
                "source": {"service": [THREE]},
                "selector": {"region": "1,2,3,4", "rotation": "90"},
            },
            "i/1,2,3,4/max/90/default.jpg",
        ),
    ],
)
def test_the_image_is_asked_for_as_its_service_requires(body, url):
    assert read_manifest(json.dumps(manifest(3, [body])).encode())[0][0].file == f"https://x/{url}"


@pytest.mark.parametrize(("version", "key"), [(2, "license"), (3, "rights")])
def test_rights_are_kept(version, key):
    rights = "http://rightsstatements.org/vocab/InC/1.0/"
    assert read_manifest(json.dumps(manifest(version, []) | {key: rights}).encode())[1]["rights"] == rights


def test_retry_after_is_seconds_or_a_date(monkeypatch):
    monkeypatch.setattr(web.time, "time", lambda: 784111777 - 12)
    headers = ("7", "Sun, 06 Nov 1994 08:49:37 GMT", "Mon, 07 Nov 1994 08:49:37 GMT", "soon")
    assert [web._pause(header) for header in headers] == [7, 12, 60, 0]
