import shutil

import numpy as np
import pytest
from distributed import Client, get_task_stream

from bovw.errors import WordspotError
from tests.support import books_of, found, places, printed, write_book


def test_book_by_book_then_a_reindex_is_one_ingest(ingest, cluster, demo, demo_folder, tmp_path):
    for book in sorted((demo_folder / "books").iterdir()):
        shutil.copytree(book, tmp_path / "books" / book.name)
        library = ingest(tmp_path / "books")
    shutil.rmtree(tmp_path / "books")
    library.reindex(cluster=cluster)
    assert library.status()["shards"] == 1
    assert places(library.search("library")) == places(demo.search("library"))


def test_a_vocabulary_is_the_same_when_its_branches_are_trained_side_by_side(cluster, demo, demo_copy):
    def spread_from(samples):
        from bovw.index import vocabulary

        before, vocabulary._WORTH_SPREADING = vocabulary._WORTH_SPREADING, samples
        return before

    with Client(cluster, set_as_default=False) as client, get_task_stream(client) as stream:
        usual = max(client.run(spread_from, 0).values())
        try:
            demo_copy.reindex(cluster=cluster)
        finally:
            client.run(spread_from, usual)
    assert any("each" in task["key"] for task in stream.data)
    np.testing.assert_equal(*(library.view.catalogue.vocabulary.arrays() for library in (demo, demo_copy)))


def test_a_reindex_is_due_after_removals_and_drops_them(cli, cluster, demo_copy):
    command = ("reindex", "--index", "index", "--if-due", "--cluster", cluster)
    assert cli(*command).out == "No reindex is due.\n"
    for book in ("english-voyage", "arabic-travels"):
        demo_copy.remove(book)
    before = demo_copy.status()
    assert before["reindex_due"] == ["removed and replaced books take up much of the index"]
    assert cli(*command).code == 0
    after = demo_copy.status()
    assert (after["words"], after["reindex_due"]) == (before["words"], [])
    assert after["bytes"] < before["bytes"]


def test_changes_during_a_reindex_are_kept(ingest, cluster, tmp_path):
    write_book(tmp_path / "scans/a", "tiger")
    write_book(tmp_path / "scans/b", "tiger")
    library = ingest(tmp_path / "scans")

    def meanwhile(stage, done, total):
        if stage == "Building shards" and not (tmp_path / "late").exists():
            ingest(write_book(tmp_path / "late", "tiger")).remove("b")

    library.reindex(progress=meanwhile, cluster=cluster)
    assert found(library, "tiger") == [("a", 1), ("late", 1)]


def test_rereading_keeps_given_boxes_and_stops_without_the_scans(ingest, cluster, tmp_path):
    box = printed("elephant", 1)[1]
    (tmp_path / "boxes.csv").write_text("page,x,y,w,h\n1.png," + ",".join(map(str, box)))
    library = ingest(write_book(tmp_path / "book", "elephant", "tiger"), boxes=tmp_path / "boxes.csv")
    library.reindex(reread=True, cluster=cluster)
    assert library.search("elephant").hits[0].box == box
    before = books_of(library)
    (tmp_path / "book/2.png").unlink()
    with pytest.raises(WordspotError, match=r"can't reread 2\.png.*the index is unchanged"):
        library.reindex(reread=True, cluster=cluster)
    assert books_of(library) == before
