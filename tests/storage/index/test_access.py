"""Tables of metadata fail closed."""

import shutil
import unicodedata

import pytest

from tests.support import access_by_name, client_for, write_book
from wordspot import Library

CAFE = unicodedata.normalize("NFD", "Café")
NAMES = (f"{CAFE}/vol 1", f"{CAFE}/vol 2", "other")


@pytest.fixture(scope="module")
def indexed(tmp_path_factory, cluster):
    folder = tmp_path_factory.mktemp("access")
    for name in NAMES:
        write_book(folder / "scans" / name, "tiger")
    Library(folder / "index").ingest(folder / "scans", cluster=cluster)
    return folder


@pytest.fixture
def describe(indexed, tmp_path):
    library = Library(shutil.copytree(indexed / "index", tmp_path / "index"))

    def describe(*rows, header="book,access"):
        (tmp_path / "books.csv").write_text("\n".join([header, *rows]))
        assert library.describe(tmp_path / "books.csv") == []
        shown = access_by_name(tmp_path / "index")
        return [shown.get(name, "hidden") for name in NAMES]

    return describe


@pytest.mark.parametrize("name", ["Café/vol 1", "CAFÉ/VOL 1", "café\\vol 1\\", "./Café/vol  1/", "scans/Café/vol 1"])
def test_a_row_names_a_book_as_people_type_it(describe, name):
    assert describe(f"{name},hidden") == ["hidden", "open", "open"]


def test_a_folder_covers_its_books_and_the_strictest_row_wins(describe):
    assert describe("café/,snippets", "Café/vol 1,open", "Café/vol 2,hidden", "other,hidden", "other,open") == [
        "snippets",
        "hidden",
        "hidden",
    ]


def test_only_open_lifts_a_restriction(describe):
    describe("other,hidden")
    assert describe("other,,Title", header="book,access,title")[2] == "hidden"
    assert describe("other,open")[2] == "open"


def test_a_folders_restriction_holds_for_books_that_come_later(ingest, tmp_path):
    write_book(tmp_path / "scans/closed/a", "tiger")
    (tmp_path / "books.csv").write_text("book,access\nclosed,hidden")
    ingest(tmp_path / "scans", metadata=tmp_path / "books.csv")
    write_book(tmp_path / "scans/closed/b", "tiger")
    assert (ingest(tmp_path / "scans").report.books, access_by_name(tmp_path / "index")) == (1, {})


def test_a_restricting_row_that_matches_nothing_holds_new_books_back(cli, cluster, tmp_path):
    write_book(tmp_path / "scans/old", "tiger")
    command = ("ingest", "scans", "--index", "index", "--cluster", cluster)
    cli(*command)
    write_book(tmp_path / "scans/secret", "tiger")
    (tmp_path / "books.csv").write_text("book,access\nsecert,hidden")
    ran = cli(*command, "--metadata", "books.csv")
    assert (ran.code, "line 2 restricts 'secert'" in ran.err, "secret is held back" in ran.err) == (3, True, True)
    assert len(Library("index").books()) == 1
    (tmp_path / "books.csv").write_text("book,access\nsecret,hidden")
    assert cli(*command, "--metadata", "books.csv").code == 0
    assert (len(Library("index").books()), access_by_name("index")) == (2, {"old": "open"})


def test_a_library_can_start_closed(cli, cluster, tmp_path):
    for name in "ab":
        write_book(tmp_path / "scans" / name, "tiger")
    (tmp_path / "books.csv").write_text("book,access\na,open\nc,open")
    command = ("ingest", "scans", "--index", "index", "--cluster", cluster, "--metadata", "books.csv")
    cli(*command, "--default-access", "hidden")
    for name in "cd":
        write_book(tmp_path / "scans" / name, "tiger")
    cli(*command)
    assert access_by_name("index") == {"a": "open", "c": "open"}
    assert cli("metadata", "--default-access", "snippets", "--index", "index").code == 0
    assert access_by_name("index") == {"a": "open", "b": "snippets", "c": "open", "d": "snippets"}


@pytest.mark.parametrize("lost", ["metadata", "snapshots"])
def test_a_rollback_past_lost_restrictions_hides_every_book(describe, tmp_path, lost):
    library = Library(tmp_path / "index")
    number = library.view.snapshot.number
    describe("other,hidden")
    max((tmp_path / "index" / lost).iterdir(), key=lambda file: file.stat().st_mtime_ns).write_text("{")
    assert "every book hidden" in library.rollback(number).note
    assert access_by_name(tmp_path / "index") == {}


def test_the_status_page_counts_no_hidden_words(describe, tmp_path):
    everything = Library(tmp_path / "index").status()["words"]
    describe("other,hidden")
    client = client_for(tmp_path / "index")
    shown, page = client.get("/api/library").json()["words"], client.get("/status").text
    assert shown < everything
    assert (f"<td>{shown}</td>" in page, f"<td>{everything}</td>" in page) == (True, False)


@pytest.mark.parametrize("query", ["e* * * * *", "*e* * *", "*e*", "*e* + *r* + *a*"])
def test_one_answer_shows_few_words_of_a_book_of_snippets(demo_copy, tmp_path, query):
    (tmp_path / "books.csv").write_text("book,access\nenglish-voyage,snippets")
    demo_copy.describe(tmp_path / "books.csv")
    asked = {"q": query, "books": "english-voyage", "top": 1000}
    hits = client_for(tmp_path / "index").get("/api/search", params=asked).json()["hits"]
    assert 0 < sum(len(hit["guess"].split()) for hit in hits) <= 20
