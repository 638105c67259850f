"""An index that version 0.1.0 wrote, from synthetic pages. Every later version must pass this as it is."""

import shutil

import pytest

from storage.encoders import encoder_hash, shipped_encoder
from tests.support import ROOT, found, write_book
from wordspot import Library


@pytest.fixture
def old(tmp_path):
    return Library(shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "index"))


def test_it_opens_whole(old):
    assert old.verify() == []
    assert [(book["name"], book["metadata"]) for book in old.books()] == [("a", {"title": "Beasts"}), ("b", {})]
    assert found(old, "elephant") == [("a", 1), ("b", 2)]
    hit = old.search("elephant", books="a").hits[0]
    assert [(alike.book, alike.page) for alike in old.search(book="a", page=1, box=hit.box, top=2)] == [
        ("a", 1),
        ("b", 2),
    ]
    assert (old.status()["removed"], len(old.latency())) == (["c"], 1)


def test_it_can_be_restored_added_to_and_reindexed(old, ingest, cluster, tmp_path):
    old.restore("c")
    library = ingest(write_book(tmp_path / "new", "elephant"))
    library.reindex(cluster=cluster)
    assert found(library, "elephant") == [("a", 1), ("b", 2), ("c", 1), ("new", 1)]


def test_it_keeps_its_encoder_until_it_is_reread(ingest, cluster, tmp_path):
    index = shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path / "index")
    first = Library(index).view.snapshot.encoder
    library = ingest(write_book(tmp_path / "new", "giraffe"))
    assert library.status()["newer_encoder"]
    assert {entry.book.encoder for entry in library.view.catalogue.books} == {first}
    for book in ("a", "b"):  # their scans are gone
        library.remove(book)
    library.reindex(reread=True, cluster=cluster)
    assert (library.status()["newer_encoder"], found(library, "giraffe")) == (False, [("new", 1)])
    assert library.view.catalogue.books[0].book.encoder == encoder_hash(shipped_encoder())
