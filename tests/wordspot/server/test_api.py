import base64
import io

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.support import eventually, serving

TELUGU, SANSKRIT = "పుస్తకం", "क्षत्रियः"


def hits(client, **query):
    return client.get("/api/search", params=query).raise_for_status().json()["hits"]


def test_pages_of_hits_join_up(client):
    first = client.get("/api/search?q=library&top=4").json()
    assert first["ms"] > 0
    assert first["hits"] + hits(client, q="library", top=4, offset=first["next_offset"]) == hits(
        client, q="library", top=8
    )


def test_reading_order_and_counts_cover_all_confident_hits(client):
    answer = client.get("/api/search?q=library&order=reading&top=999").json()
    sure = [(hit["book"], hit["page"]) for hit in answer["hits"] if hit["confident"]]
    assert sure == sorted(sure)
    assert (sum(answer["counts"].values()), answer["complete"]) == (len(sure), True)


def test_a_picture_is_posted_raw_or_in_json(client):
    hit = hits(client, q="library")[0]
    region = ",".join(map(str, hit["box"]))
    picture = client.get(f"/iiif/{hit['book_id']}/{hit['page']}/{region}/max/0/default.png").content
    raw = client.post("/api/search", content=picture, headers={"content-type": "image/png"}).json()["hits"]
    assert raw[0]["guess"] == "library"
    assert client.post("/api/search", json={"image": base64.b64encode(picture).decode()}).json()["hits"] == raw
    assert Image.open(io.BytesIO(client.get(f"/api/cutouts/{hit['id']}").content)).size == (480, 84)


def test_a_hidden_book_is_nowhere(client, demo):
    hit = demo.search(SANSKRIT).hits[0]
    for url in ("/api/books", "/api/library", "/iiif/collection.json", f"/api/search?q={SANSKRIT}&all=true&top=99"):
        assert hit.book_id not in client.get(url).text
        assert "anskrit" not in client.get(url).text
    assert "sanskrit" not in client.get(f"/api/search?q={SANSKRIT}&format=csv").text
    book, box = hit.book_id, ",".join(map(str, hit.box))
    for url in (
        f"/api/books/{book}",
        f"/api/cutouts/{book}.1.{box.replace(',', '.')}",
        f"/api/search?book={book}&page=1&box={box}",
        f"/api/search?q=a&books={book}",
        *(
            f"/iiif/{book}/{rest}"
            for rest in ("manifest.json", "search?q=a", "1/info.json", "1/full/max/0/default.jpg")
        ),
    ):
        assert client.get(url).status_code == 404, url


def test_a_book_of_snippets_shows_only_what_a_search_found(client):
    hit = hits(client, q=TELUGU)[0]
    book, (x, y, w, h) = hit["book_id"], hit["box"]
    assert client.get(f"/api/cutouts/{hit['id']}").status_code == 200
    for url in (
        f"/api/cutouts/{hit['id'].replace(f'.{x}.', f'.{x + 50}.')}",
        f"/api/cutouts/{book}.1.{x}.{y}.{w}.{h}",
        f"/api/search?book={book}&page=1&box={x},{y},{w},{h}",
        *(
            f"/iiif/{book}/{rest}"
            for rest in ("manifest.json", "search?q=a", "1/info.json", "1/full/max/0/default.jpg")
        ),
    ):
        assert client.get(url).status_code == 403, url
    assert len(hits(client, q="*ం", books=book, top=999)) == 20
    assert client.get(f"/iiif/search?q={TELUGU}").json()["resources"] == []


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("/api/search?q=" + "a" * 201, "the limit is 200"),
        ("/api/search?q=a&top=10001", "top"),
        ("/iiif/english-letters/1/full/5000,/0/default.jpg", "4,096 pixels"),
        ("/iiif/english-letters/1/9000,0,5,5/max/0/default.jpg", "on the page"),
    ],
)
def test_limits(client, url, message):
    response = client.get(url)
    assert (response.status_code, message in response.json()["error"]) == (400, True)


def test_uploads_have_limits_and_name_no_file(client, demo_folder):
    image = {"content-type": "image/png"}
    assert client.post("/api/search", content=bytes(20_000_001), headers=image).status_code == 413
    assert "50 megapixels" in client.post("/api/search", content=b"P5 9000 9000 255 ", headers=image).json()["error"]
    scan = str(demo_folder / "books/english-voyage/1.jpg")
    assert client.post("/api/search", json={"image": scan}).status_code == 400
    assert client.post("/api/search", json={"file": scan, "box": [1, 1, 99, 99]}).status_code == 404


def test_a_token_guards_all_but_health(client_of):
    client = client_of(token="sesame")
    assert [client.get(url).status_code for url in ("/", "/api/books", "/metrics", "/healthz")] == [401, 401, 401, 200]
    assert client.get("/api/books", headers={"authorization": "Bearer sesame"}).status_code == 200
    assert "sesame" not in str(client.get("/?token=sesame&q=library").url)
    assert client.get("/api/books").status_code == 200


def test_other_sites_cannot_read_a_private_library(client_of):
    origin = {"origin": "https://example.org"}
    assert "access-control-allow-origin" not in client_of().get("/api/books", headers=origin).headers
    assert client_of().get("/api/books", headers={"host": "example.org"}).status_code == 400
    assert client_of(public=True).get("/api/books", headers=origin).headers["access-control-allow-origin"] == "*"


@pytest.mark.parametrize("path", ["/iiif/english-letters/manifest.json", "/find/iiif/english-letters/manifest.json"])
def test_links_hold_behind_a_proxy(client_of, path):
    headers = {"x-forwarded-proto": "https", "x-forwarded-host": "example.org", "x-forwarded-prefix": "/find"}
    for response in (client_of().get(path, headers=headers), client_of(base_url="https://example.org/find/").get(path)):
        assert response.json()["service"]["@id"].startswith("https://example.org/find/iiif/")
        assert "localhost" not in response.text


def test_the_server_takes_up_a_new_snapshot(demo_copy):
    with serving(demo_copy.store.location) as url, httpx.Client(base_url=url, timeout=60) as client:
        assert hits(client, q=TELUGU)[0]["confident"]
        demo_copy.remove("telugu-stories")
        eventually(lambda: not any(hit["confident"] for hit in hits(client, q=TELUGU)))
        assert "wordspot_search_seconds_count" in client.get("/metrics").text


def test_no_request_makes_the_server_fail(room):
    @settings(max_examples=25, suppress_health_check=list(HealthCheck))
    @given(st.data())
    def check(operation, data):
        case = data.draw(operation.as_strategy(data.draw(st.sampled_from(schemathesis.GenerationMode))))
        assert case.call(base_url=room).status_code < 500
        if "book" in (case.path_parameters or {}):
            case.path_parameters["book"] = "english-letters"
            assert case.call(base_url=room).status_code < 500

    operations = [result.ok() for result in schemathesis.openapi.from_url(f"{room}/openapi.json").get_all_operations()]
    assert len(operations) > 10
    for operation in operations:
        check(operation)
