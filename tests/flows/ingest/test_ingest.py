import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from storage.index.health import reasons_to_reindex
from tests.support import FILLER, books_of, found, places, printed, typesetter, write_book
from wordspot import Library
from wordspot.demo.books import BOOKS


class Stop(Exception):
    pass


def test_workers_and_shards_do_not_change_the_hits(demo, demo_folder, tmp_path):
    library = Library(tmp_path / "index")
    library.ingest(demo_folder / "books", workers=1, pages_a_shard=1)
    assert library.status()["shards"] == 5
    for book in BOOKS.values():
        hits = demo.search(book.query, top=50)
        assert places(library.search(book.query, top=50)) == places(hits)
        example = {"file": hits.hits[0].file, "box": hits.hits[0].box, "top": 50}
        assert places(library.search(**example)) == places(demo.search(**example))


def test_only_new_and_changed_books_are_read(ingest, tmp_path):
    scans = tmp_path / "scans"
    for name in "abc":
        write_book(scans / name, "tiger")
    first = ingest(scans).report
    again = ingest(scans).report
    assert (again.pages, again.unchanged, again.snapshot) == (0, 3, first.snapshot)
    write_book(scans / "b", "elephant")
    write_book(scans / "d", "tiger")
    library = ingest(scans)
    assert (library.report.pages, library.report.snapshot) == (2, first.snapshot + 1)
    assert found(library, "tiger") == [("a", 1), ("c", 1), ("d", 1)]
    assert found(library, "elephant") == [("b", 1)]


def test_a_source_can_move_or_go_missing_and_lose_nothing(ingest, tmp_path):
    write_book(tmp_path / "old/a", "tiger")
    write_book(tmp_path / "old/b", "tiger")
    ingest(tmp_path / "old")
    (tmp_path / "old").rename(tmp_path / "new")
    shutil.rmtree(tmp_path / "new/b")
    library = ingest(tmp_path / "new")
    assert (library.report.pages, found(library, "tiger")) == (0, [("a", 1), ("b", 1)])
    assert library.page("a", 1).size == (760, 520)
    shutil.rmtree(tmp_path / "new/a")
    assert "no page images" in ingest(tmp_path / "new").report.failed_sources[0].cause
    assert library.status()["books"] == 2


def test_a_shorter_replacement_is_held_until_accepted(ingest, cli, tmp_path):
    book = write_book(tmp_path / "scans/book", "tiger", "elephant")
    ingest(book.parent)
    (book / "2.png").unlink()
    for _ in range(2):
        library = ingest(book.parent)
        assert (library.report.held, found(library, "elephant")) == (["book"], [("book", 2)])
    assert cli("accept", "book", "--index", "index").code == 0
    library.refresh()
    assert (library.status()["held"], found(library, "elephant")) == ([], [])


def test_a_book_that_is_being_copied_waits(ingest, tmp_path):
    report = ingest(write_book(tmp_path / "book", "tiger"), settle_minutes=5).report
    assert (report.waiting, report.pages) == (["book"], 0)


def test_a_bad_page_costs_only_itself_and_is_tried_again_when_mended(cli, cluster, tmp_path):
    book = write_book(tmp_path / "scans/book", "tiger", "tiger", "elephant")
    (book / "2.png").write_bytes((book / "2.png").read_bytes()[:3000])
    (tmp_path / "scans/broken.pdf").write_bytes(b"%PDF-1.4")
    command = ("ingest", "scans", "--index", "index", "--cluster", cluster)
    assert cli(*command, "--strict").code == 1
    assert cli("status", "--index", "index").code == 1
    assert cli(*command).code == 3
    listed = cli("status", "--index", "index").out
    assert "book/2.png (page 2 of book): image file is truncated" in listed
    assert "broken.pdf (page 1 of broken.pdf): not a PDF" in listed
    assert found(Library("index"), "elephant") == [("book", 3)]
    for name in ("book/2.png", "broken.pdf"):
        printed("tiger")[0].save(tmp_path / "scans" / name)
    assert cli(*command).code == 0
    assert Library("index").status()["failed"] == []


def test_a_dry_run_shows_the_plan_and_writes_nothing(cli, cluster, tmp_path):
    write_book(tmp_path / "scans/book", "tiger", "elephant")
    ran = cli("ingest", "scans", "--index", "index", "--cluster", cluster, "--dry-run")
    assert "would read book: 2 pages" in ran.out
    assert "MB of index" in ran.out
    assert not (tmp_path / "index").exists()


def test_a_stopped_run_resumes_from_its_finished_pages(ingest, tmp_path):
    book = write_book(tmp_path / "book", "tiger", "elephant")

    def stop(stage, done, total):
        if stage == "Training the vocabulary":
            raise Stop

    with pytest.raises(Stop):
        ingest(book, progress=stop)
    kept = {file: file.stat().st_mtime_ns for file in (tmp_path / "index").glob("work/*")}

    def still_kept(stage, done, total):
        assert {file: file.stat().st_mtime_ns for file in kept} == kept

    assert len(kept) == 2
    assert found(ingest(book, progress=still_kept), "elephant") == [("book", 2)]
    assert not list((tmp_path / "index").glob("work/*"))


def test_writers_at_once_lose_no_update(ingest, tmp_path):
    ingest(write_book(tmp_path / "first", *["tiger"] * 4))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(ingest, [write_book(tmp_path / name, "elephant") for name in "abc"]))
    assert [name for name, *_ in books_of(Library(tmp_path / "index"))] == ["a", "b", "c", "first"]


def test_a_library_that_outgrows_its_vocabulary_is_reindexed_at_once(ingest, demo_folder, tmp_path):
    ingest(write_book(tmp_path / "pamphlet", "tiger"))
    library = ingest(demo_folder / "books")
    assert library.view.catalogue.vocabulary.facts["words"] == library.status()["words"]
    assert reasons_to_reindex(library.view.catalogue) == []


def test_dense_pages_fill_a_shard_sooner(ingest, cluster, tmp_path):
    for number, book in enumerate("abc"):
        (tmp_path / "scans" / book).mkdir(parents=True)
        page = next(typesetter(size=24, width=1300, height=1100, pitch=1.4).print(FILLER * 30, number))
        Image.fromarray(page.pixels).save(tmp_path / "scans" / book / "1.png")
    library = ingest(tmp_path / "scans", pages_a_shard=2)
    assert all(words > 350 for _, _, words in books_of(library))
    assert library.status()["shards"] == 3
    library.reindex(cluster=cluster, pages_a_shard=3)
    assert [len(shard.books) for shard in library.view.catalogue.shards] == [2, 1]
