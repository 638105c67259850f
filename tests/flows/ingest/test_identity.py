"""A book is its scans, whatever they are called."""

import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image

from bovw.errors import BadCallError
from tests.support import access_by_name, client_for, found, printed, write_book


@pytest.fixture
def scans(tmp_path):
    write_book(tmp_path / "scans/open", "tiger", "tiger")
    write_book(tmp_path / "scans/secret", "elephant", "peacock", "buffalo")
    return tmp_path / "scans"


@pytest.fixture
def table(tmp_path):
    def table(*rows, header="book,access"):
        (tmp_path / "books.csv").write_text("\n".join([header, *rows]))
        return tmp_path / "books.csv"

    return table


def zipped(book):
    shutil.make_archive(book.with_name("other"), "zip", book)
    shutil.rmtree(book)


MOVES = {
    "other": lambda book: book.rename(book.with_name("other")),
    "deep/other": lambda book: shutil.copytree(book, book.with_name("deep") / "other") and shutil.rmtree(book),
    "other.zip": zipped,
}


@pytest.mark.parametrize("name", MOVES)
def test_a_moved_book_keeps_its_id_metadata_and_access_and_is_not_read(ingest, scans, table, tmp_path, name):
    rows = table("secret,snippets,Beasts", header="book,access,title")
    before = ingest(scans, metadata=rows).search("elephant").hits[0]
    link = client_for(tmp_path / "index").get("/api/search?q=elephant").json()["hits"][0]["id"]
    MOVES[name](scans / "secret")
    library = ingest(scans, metadata=rows)
    (hit,) = library.search("elephant", top=None)
    assert (hit.book, hit.book_id, hit.title, hit.box) == (name, before.book_id, "Beasts", before.box)
    assert (library.report.pages, library.report.notes) == (0, [f"secret has moved to {name}"])
    assert access_by_name(tmp_path / "index") == {"open": "open", name: "snippets"}
    assert client_for(tmp_path / "index").get(f"/api/cutouts/{link}").status_code == 200
    assert ingest(scans).report.snapshot == library.report.snapshot


def test_books_that_swap_names_keep_their_access_under_the_nightly_table(ingest, scans, table, tmp_path):
    library = ingest(scans, metadata=(rows := table("open,open")))
    (tmp_path / "once.csv").write_text("book,access\nsecret,hidden")
    library.describe(tmp_path / "once.csv")
    for old, new in (("open", "spare"), ("secret", "open"), ("spare", "secret")):
        (scans / old).rename(scans / new)
    for route in ("/iiif/open/1/full/max/0/default.jpg", "/iiif/open/2/0,0,99,99/max/0/default.jpg"):
        assert "has changed since it was indexed" in client_for(tmp_path / "index").get(route).json()["error"]
    library = ingest(scans, metadata=rows)
    assert (library.report.pages, found(library, "elephant")) == (0, [("open", 1)])
    assert "open" not in access_by_name(tmp_path / "index")


def test_a_copy_is_searched_once_and_takes_over_when_its_book_goes(cli, ingest, scans, table, tmp_path):
    shutil.copytree(scans / "open", scans / "twin")
    ingest(scans, metadata=table("secret,hidden"))
    library = ingest(scans / "secret")
    assert (found(library, "tiger"), found(library, "elephant")) == ([("open", 1), ("open", 2)], [("secret", 1)])
    assert access_by_name(tmp_path / "index") == {"open": "open"}
    assert "copy: twin in scans is a copy of open" in cli("status", "--index", "index").out
    with pytest.raises(BadCallError, match="'twin' is a copy of 'open'"):
        library.remove("twin")
    shutil.rmtree(scans / "open")
    assert found(ingest(scans), "tiger") == [("twin", 1), ("twin", 2)]


def as_pdf(book):
    first, *others = (Image.open(page) for page in sorted(book.iterdir()))
    first.save(book.with_suffix(".pdf"), save_all=True, append_images=others, resolution=200)
    shutil.rmtree(book)


@pytest.mark.parametrize("is_pdf", [False, True])
@pytest.mark.parametrize("page", ["2.png", "4.png"])
def test_a_book_with_a_page_changed_or_added_inherits(ingest, scans, table, tmp_path, page, is_pdf):
    printed("leopard", 9)[0].save(shutil.copytree(scans / "secret", tmp_path / "later/other") / page)
    for book in (scans / "secret", tmp_path / "later/other") * is_pdf:
        as_pdf(book)
    ingest(scans, metadata=table("secret,hidden"))
    library = ingest(tmp_path / "later")
    assert access_by_name(tmp_path / "index") == {"open": "open"}
    assert "shares pages with secret" in library.status()["inherited"][0]["message"]


@pytest.mark.parametrize("purge", [False, True])
def test_a_removed_book_comes_back_under_no_name(ingest, cluster, scans, tmp_path, purge):
    library = ingest(scans)
    library.remove("secret", purge=purge)
    library.reindex(cluster=cluster)
    printed("leopard", 9)[0].save(shutil.copytree(scans / "secret", scans / "longer") / "4.png")
    shutil.copytree(scans / "secret", scans / "twin")
    (scans / "secret").rename(scans / "renamed")
    for _ in range(2):
        library = ingest(scans)
        assert ([book["name"] for book in library.books()], library.status()["removed"]) == (
            ["open"],
            ["renamed", "longer"],
        )
    stored = {page.file for shard in library.view.catalogue.shards for page in shard.pages}
    assert ("longer/1.png" in stored) != purge
    library.restore("longer")
    assert found(ingest(scans), "leopard") == [("longer", 4)]


def test_blank_pages_targets_and_notices_join_no_books(ingest, table, tmp_path):
    target = Image.fromarray(np.kron(np.arange(24, dtype=np.uint8).reshape(4, 6) * 10, np.ones((130, 130), np.uint8)))
    for name in ("secret", "open"):
        book = write_book(tmp_path / "scans" / name, *["tiger"] * 5)
        printed("notice", 77)[0].save(book / "0.png")
        target.save(book / "2b.png")
        Image.new("L", (760, 520), 250).save(book / "3b.png")
    ingest(tmp_path / "scans", metadata=table("secret,hidden"))
    assert access_by_name(tmp_path / "index") == {"open": "open"}


def test_names_in_nfd_are_purged_and_restored(ingest, tmp_path):
    write_book(tmp_path / "scans" / unicodedata.normalize("NFD", "café"), "tiger")
    library = ingest(tmp_path / "scans")
    library.remove("café", purge=True)
    assert (library.books(), library.restore("café/").withdrawn) == ([], [])


def test_an_index_built_anew_in_one_place_is_taken_up(ingest, scans, tmp_path):
    served = ingest(scans / "open")
    assert found(served, "elephant") == []
    shutil.rmtree(tmp_path / "index")
    assert ingest(scans / "secret").report.snapshot == served.view.snapshot.number
    served.refresh()
    assert found(served, "elephant") == [("secret", 1)]


def test_rereading_refuses_scans_that_are_not_the_indexed_ones(ingest, cluster, scans):
    library = ingest(scans)
    shutil.copy(scans / "secret/1.png", scans / "open/1.png")
    with pytest.raises(Exception, match=r"can't reread open/1\.png: the scan of this page has changed"):
        library.reindex(reread=True, cluster=cluster)
