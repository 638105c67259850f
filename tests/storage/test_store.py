from concurrent.futures import ThreadPoolExecutor

import pytest

from storage.store import Store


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
