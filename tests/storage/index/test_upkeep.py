import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bovw.errors import BadCallError
from tests.support import found, write_book
from wordspot import Library

ANIMALS = ("tiger", "elephant", "peacock")
STEPS = st.one_of(
    st.tuples(st.just("write"), st.sampled_from("abc"), st.sampled_from(ANIMALS)),
    st.tuples(st.sampled_from(["remove", "restore", "purge"]), st.sampled_from("abc")),
    st.tuples(st.just("rollback"), st.integers(1, 4)),
    st.tuples(st.sampled_from(["reindex", "gc"])),
)


class Model:
    """What the index should hold: each book's one word, and the books that were taken out."""

    def __init__(self, folder, cluster):
        self.scans, self.library, self.cluster = folder / "scans", Library(folder / "index"), cluster
        self.on_disk, self.live, self.removed, self.purged, self.past = {}, {}, set(), set(), {}

    def write(self, book, word):
        write_book(self.scans / book, word)
        self.on_disk[book] = word
        self.library.ingest(self.scans, cluster=self.cluster)
        self.live |= {name: word for name, word in self.on_disk.items() if name not in self.removed}

    def remove(self, book, purge=False):
        if book in self.live:
            self.library.remove(book, purge=purge)
            del self.live[book]
            self.removed.add(book)
            if purge:
                self.purged.add(book)
                for live, removed in self.past.values():
                    live.pop(book, None)
                    removed.discard(book)

    def purge(self, book):
        self.remove(book, purge=True)

    def restore(self, book):
        if book in self.removed:
            self.library.restore(book)
            self.removed.remove(book)
            self.purged.discard(book)
            self.write(book, self.on_disk[book])

    def rollback(self, back):
        number = sorted(self.past)[-min(back, len(self.past))]
        self.library.rollback(number)
        self.live, self.removed = dict(self.past[number][0]), self.past[number][1] | self.removed
        self.live = {book: word for book, word in self.live.items() if book not in self.removed}

    def reindex(self):
        self.library.reindex(cluster=self.cluster)

    def gc(self):
        self.library.gc(keep_days=0)
        self.past.clear()

    def check(self):
        self.library.refresh()
        assert self.library.verify() == []
        assert {book: word for word in ANIMALS for book, _ in found(self.library, word)} == self.live
        assert set(self.library.status()["removed"]) == self.removed
        self.past[self.library.view.snapshot.number] = dict(self.live), set(self.removed)


@settings(max_examples=6, suppress_health_check=list(HealthCheck))
@given(st.lists(STEPS, min_size=8, max_size=12))
def test_any_run_of_changes_agrees_with_a_simple_model(cluster, steps):
    with tempfile.TemporaryDirectory() as folder:
        model = Model(Path(folder), cluster)
        for name, *arguments in [("write", "a", "tiger"), ("write", "b", "tiger"), *steps]:
            getattr(model, name)(*arguments)
            model.check()


def test_a_purge_leaves_no_copy_in_any_snapshot(cli, demo_copy, tmp_path):
    assert cli("remove", "english-voyage", "--purge", "--index", "index").code == 0
    (shard,) = (tmp_path / "index/shards").iterdir()
    demo_copy.rollback(max(s.number for s in demo_copy.history() if s.note.startswith("ingest")))
    assert demo_copy.view.snapshot.shards == [shard.name]
    assert {book for book, _ in found(demo_copy, "library")} == {"english-letters"}
    assert not any("voyage" in page.file for page in demo_copy.view.catalogue.shards[0].pages)


def test_clean_up_keeps_a_week(cli, cluster, demo_copy):
    first = demo_copy.view.snapshot.number
    demo_copy.reindex(cluster=cluster)
    assert cli("gc", "--index", "index").out.startswith("Deleted 0 files")
    assert cli("rollback", first, "--index", "index").code == 0
    assert demo_copy.gc(keep_days=0)[0] > 0
    assert "reindex (cleaned up)" in cli("history", "--index", "index").out
    with pytest.raises(BadCallError, match="clean-up has deleted"):
        demo_copy.rollback(first + 1)


def test_verify_names_the_damage_and_repair_lets_ingest_mend_it(cli, ingest, tmp_path):
    write_book(tmp_path / "scans/a", "tiger")
    write_book(tmp_path / "scans/b", "tiger")
    shard = ingest(tmp_path / "scans", pages_a_shard=1).view.snapshot.shards[1]
    file = tmp_path / "index/shards" / shard / "arrays.zarr/codes/c/0/0"
    file.write_bytes(b"?" + file.read_bytes()[1:])
    ran = cli("verify", "--index", "index")
    assert ran.code == 1
    assert f"{shard}/arrays.zarr/codes/c/0/0, which holds b. To repair" in ran.out
    assert cli("verify", "--repair", "--index", "index").code == 0
    library = ingest(tmp_path / "scans")
    assert (library.report.pages, found(library, "tiger")) == (1, [("a", 1), ("b", 1)])


def test_a_newer_format_is_refused_by_name(cli, demo_copy, tmp_path):
    file = max((tmp_path / "index/snapshots").iterdir())
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 3}))
    for command in (["status"], ["search", "library"], ["gc"], ["rollback", "1"]):
        assert "the index has format 3" in cli(*command, "--index", "index").err
