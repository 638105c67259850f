"""An index with restrictions that version 0.1.0 wrote, with its scans and the hits that it gave."""

import json
import os
import shutil

import pytest

from tests.support import ROOT, access_by_name, client_for, found, printed
from wordspot import Library

FIXTURE = ROOT / "tests/fixtures/format-1-restricted"
SHOWN = {"open": "open", "snippets": "snippets"}


@pytest.fixture
def scans(tmp_path):
    """Git keeps no times, and the snapshots name the folder where the scans lay."""
    shutil.copytree(FIXTURE, tmp_path, dirs_exist_ok=True)
    for page in tmp_path.glob("scans/*/*"):
        os.utime(page, ns=(10**18, 10**18))
    for snapshot in tmp_path.glob("index/snapshots/*"):
        snapshot.write_text(snapshot.read_text().replace("/srv", str(tmp_path)))
    return tmp_path / "scans"


def test_hits_and_restrictions_are_the_same_before_and_after(ingest, scans, tmp_path):
    for library in (lambda: Library(tmp_path / "index"), lambda: ingest(scans)):
        library = library()
        for word, hits in json.loads((FIXTURE / "hits.json").read_text()).items():
            assert [[hit.book_id, hit.page, [*hit.box], hit.score] for hit in library.search(word, top=None)] == hits
        assert (access_by_name(tmp_path / "index"), library.verify()) == (SHOWN, [])
        assert sorted(library.status()["removed"]) == ["purged", "removed"]
        assert library.books(where="title=Secrets")[0]["metadata"] == {"title": "Secrets", "access": "hidden"}
        assert library.page("open", 1).size == (760, 520)
    assert (library.report.pages, library.view.snapshot.format) == (0, 2)
    assert ingest(scans).report.snapshot == library.report.snapshot


@pytest.mark.parametrize("name", ["hidden", "removed", "purged"])
def test_a_copy_in_the_first_run_stays_restricted(ingest, scans, tmp_path, name):
    printed("leopard")[0].save(shutil.copytree(scans / name, tmp_path / "later/longer") / "9.png")
    ingest(shutil.copytree(scans / name, tmp_path / "twin"), tmp_path / "later")
    assert access_by_name(tmp_path / "index") == SHOWN


def test_books_renamed_or_zipped_before_the_first_run_stay_restricted(ingest, scans, tmp_path):
    (scans / "snippets").rename(scans / "renamed")
    shutil.make_archive(scans / "packed", "zip", scans / "hidden")
    shutil.rmtree(scans / "hidden")
    assert found(ingest(scans), "elephant", books="renamed") == [("renamed", 1)]
    assert access_by_name(tmp_path / "index") == {"open": "open", "renamed": "snippets"}


def test_before_the_first_run_no_other_scan_is_shown(scans, tmp_path):
    shutil.rmtree(scans / "open")
    (scans / "hidden").rename(scans / "open")
    assert "has changed" in client_for(tmp_path / "index").get("/iiif/open/1/full/max/0/default.jpg").json()["error"]


def test_a_rollback_into_format_1_lifts_nothing(ingest, cluster, scans, tmp_path):
    library = ingest(scans)
    library.reindex(cluster=cluster)
    library.rollback(2)
    assert access_by_name(tmp_path / "index") == SHOWN
    assert (ingest(scans).report.pages, access_by_name(tmp_path / "index")) == (0, SHOWN)
