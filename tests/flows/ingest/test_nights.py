"""An unattended ingest goes on past trouble, says what it was, and loses no page to it."""

import io
import json
import os
import shutil
from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from distributed import Client
from PIL import Image

from bovw.errors import PassingError, StorageError, UnreadableError
from flows.cluster.outages import reaching
from storage.books import Page
from storage.sources.faults import decoding
from storage.sources.images import DecodeOptions
from storage.sources.reading import read_page
from tests.fake_s3 import fake_s3
from tests.support import client_for, found, printed, write_book
from wordspot import Library


@pytest.mark.parametrize("trouble", ["missing", "empty"])
def test_one_bad_source_stops_no_other(cli, cluster, tmp_path, trouble):
    write_book(tmp_path / "maps/a", "tiger")
    write_book(tmp_path / "letters/b", "tiger")
    command = ("ingest", "maps", "letters", "--index", "index", "--cluster", cluster)
    assert cli(*command).code == 0
    shutil.rmtree(tmp_path / ("maps" if trouble == "missing" else "maps/a"))
    write_book(tmp_path / "letters/c", "tiger")
    ran = cli(*command)
    assert (ran.code, "the source maps was left as it is" in ran.err) == (3, True)
    assert found(Library("index"), "tiger") == [("a", 1), ("b", 1), ("c", 1)]
    assert "last ingest: partial" in (status := cli("status", "--index", "index").out)
    assert "the source maps" in status
    client = client_for("index")
    assert "partial: a source was missing, empty or out of reach (maps)" in client.get("/status").text
    assert 'wordspot_last_run_cause{cause="source",kind="ingest"} 1.0' in client.get("/metrics").text


def test_a_mistyped_source_is_a_wrong_call_and_makes_no_index(cli, tmp_path):
    assert cli("ingest", "scnas", "--index", "index").code == 2
    assert not (tmp_path / "index").exists()


def test_a_failed_or_killed_run_shows_until_one_succeeds(cli, cluster, tmp_path):
    write_book(tmp_path / "scans/a", "tiger")
    command = ("ingest", "scans", "--index", "index", "--cluster", cluster)
    cli(*command)
    assert cli(*command, "--metadata", "secret-books.csv").code == 2
    last, client = Library("index").status()["last_runs"]["ingest"], client_for("index")
    assert (last["result"], "secret-books.csv" in last["message"]) == ("failed", True)
    assert "failed: a setting or a table was wrong" in client.get("/status").text
    assert "secret" not in client.get("/status").text
    assert 'wordspot_last_run_result{kind="ingest",result="failed"} 1.0' in client.get("/metrics").text

    silent = last | {"result": "running", "time": (datetime.now(UTC) - timedelta(minutes=2)).isoformat()}
    max((tmp_path / "index/runs").iterdir()).write_text(json.dumps(silent))
    assert "killed or stopped" in cli("status", "--index", "index").out
    cli(*command)
    assert 'wordspot_last_run_result{kind="ingest",result="failed"} 0.0' in client.get("/metrics").text


@pytest.mark.parametrize("fault", [MemoryError, IndexError])
def test_a_fault_of_ours_is_tried_again_and_a_damaged_file_is_not(ingest, cluster, tmp_path, fault):
    def break_detection(is_broken):
        from flows.cluster import pages

        def fail(view):
            raise fault

        pages.working = getattr(pages, "working", pages._text_in)
        pages._text_in = fail if is_broken else pages.working

    write_book(tmp_path / "scans/good", "tiger")
    (tmp_path / "scans/bad.pdf").write_bytes(b"%PDF-1.4")
    with Client(cluster, set_as_default=False) as client:
        client.run(break_detection, True)
        try:
            assert [page.book for page in ingest(tmp_path / "scans", detect=True).report.failed] == ["bad.pdf", "good"]
        finally:
            client.run(break_detection, False)
    library = ingest(tmp_path / "scans")
    assert (library.report.pages, library.report.unchanged) == (1, 1)
    assert [page["book"] for page in library.status()["failed"]] == ["bad.pdf"]


@pytest.mark.parametrize(
    ("act", "passes"),
    [
        (lambda: Image.open(io.BytesIO(b"P5 9 9 255 ")).load(), False),
        (lambda: bytearray(1 << 60), True),
        (lambda: os.read(-1, 1), True),
        (lambda: Page(None).is_remote, True),
    ],
)
def test_only_a_decoders_complaint_is_the_files_fault(act, passes):
    with pytest.raises(UnreadableError) as raised, decoding():
        act()
    assert isinstance(raised.value, PassingError) == passes


def test_a_failed_request_within_a_pdf_is_no_blank_page():
    noise = [
        Image.fromarray(np.random.default_rng(n).integers(256, size=(1500, 1500), dtype=np.uint8)) for n in range(3)
    ]
    noise[0].save(content := io.BytesIO(), "PDF", save_all=True, append_images=noise[1:], quality=95)
    with fake_s3() as s3:
        s3.objects["book.pdf"], page = content.getvalue(), Page("book.pdf", 2, frame=2)
        assert read_page(s3.bucket, page, DecodeOptions()).grey.std() > 50
        s3.bad_byte = round(0.62 * len(content.getvalue()))  # late in the second page
        with pytest.raises(StorageError):
            read_page(s3.bucket, page, DecodeOptions())


def test_a_source_that_keeps_failing_is_given_up_for_the_run():
    tries = Counter()
    for run in ["tonight"] * 10 + ["tomorrow"]:
        with pytest.raises(PassingError), reaching(run, "s3://away"):
            tries[run] += 1
            raise StorageError("s3://away", "no answer")
    assert tries == {"tonight": 3, "tomorrow": 1}


def test_a_file_replaced_by_one_of_the_same_size_and_time_is_read(ingest, tmp_path):
    page = write_book(tmp_path / "book", "tiger", suffix=".bmp") / "1.bmp"
    ingest(page.parent)
    before = page.stat()
    printed("elephant")[0].save(page)
    os.utime(page, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert page.stat().st_size == before.st_size
    assert found(ingest(page.parent), "elephant") == [("book", 1)]
    page.chmod(0o600)
    assert ingest(page.parent).report.pages == 0
