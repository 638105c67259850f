import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from bovw.errors import StorageError
from storage.index.store import Store
from tests.fake_s3 import fake_s3
from tests.support import program


@pytest.fixture(params=["disk", "s3"])
def store(request, tmp_path):
    return Store(str(tmp_path / "index") if request.param == "disk" else f"{request.getfixturevalue('minio')}/index")


def test_one_of_many_racing_writers_wins(store):
    with ThreadPoolExecutor(8) as pool:
        for race in range(5):
            won = list(pool.map(store.create, [f"snapshots/{race}"] * 8, [bytes([n]) for n in range(8)]))
            assert sum(won) == 1
            assert store.read(f"snapshots/{race}") == bytes([won.index(True)])


def test_files_are_listed_mapped_and_deleted(store):
    store.write("shards/a/one", b"1")
    store.write("shards/b/two", b"22")
    assert store.names("shards") == ["a", "b"]
    assert store.path("shards/b/two").read_bytes() == b"22"
    store.delete(["shards/b/two"])
    assert {name: size for name, (size, _) in store.files("shards").items()} == {"shards/a/one": 1}
    with pytest.raises(FileNotFoundError):
        store.read("shards/b/two")


def test_commits_race_safely_on_a_disk_with_no_hard_links(tmp_path):
    (tmp_path / "exfat.c").write_text(
        "#include <errno.h>\nint linkat(void) { errno = EPERM; return -1; }\nint link(void) { return linkat(); }"
    )
    subprocess.run([program("cc"), "-shared", "-fPIC", "-o", "exfat.so", "exfat.c"], cwd=tmp_path, check=True)
    race = """if True:
        from concurrent.futures import ThreadPoolExecutor
        from storage.index.store import Store
        with ThreadPoolExecutor(8) as pool:
            won = list(pool.map(Store("index").create, ["snapshots/1"] * 8, [bytes([n]) for n in range(8)]))
        print(sum(won), Store("index").read("snapshots/1") == bytes([won.index(True)]))"""
    env = os.environ | {"LD_PRELOAD": str(tmp_path / "exfat.so")}
    assert subprocess.check_output([sys.executable, "-c", race], cwd=tmp_path, env=env, text=True) == "1 True\n"
    assert (tmp_path / "index/.lock").exists()


def test_a_conflict_is_tried_again():
    with fake_s3() as s3:
        s3.conflicts["index/snapshots/1"] = 2
        assert Store(f"{s3.bucket}/index").create("snapshots/1", b"ours")
        assert s3.objects == {"index/snapshots/1": b"ours"}


def test_a_store_that_ignores_conditions_is_refused_before_the_first_commit():
    with fake_s3() as s3:
        s3.heeds_conditions = False
        with pytest.raises(StorageError, match="ignores If-None-Match"):
            Store(f"{s3.bucket}/index").create("snapshots/1", b"ours")
        assert s3.objects == {}
