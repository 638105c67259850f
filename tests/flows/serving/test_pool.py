import os
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from distributed import Client

from flows.serving.pool import shard_pool
from flows.settings import Settings
from tests.support import dask_cluster, eventually, found, places, printed, serving, write_book
from wordspot import Library


@pytest.fixture(scope="module")
def three_workers(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("three"), 3) as address, Client(address, set_as_default=False) as client:
        client.wait_for_workers(3)
        yield address, client


@pytest.fixture
def library(ingest, tmp_path):
    for book in "abc":
        write_book(tmp_path / "scans" / book, "elephant", "tiger")
    return ingest(tmp_path / "scans", pages_a_shard=2)


def test_three_workers_give_the_same_hits_as_one_process(library, three_workers):
    page, (x, y, w, h) = printed("elephant", 1)
    queries = [{"text": "garden"}, {"text": "*ver", "books": ["b", "c"]}, {"image": page.crop((x, y, x + w, y + h))}]
    queries += [{"book": "b", "page": 1, "box": (x, y, w, h)}]
    with shard_pool(Settings("", cluster=three_workers[0])) as pool:
        spread = Library(library.store.location, place=pool.place)
        assert len({pool.holders(shard)[0][0] for shard in spread.view.searcher.client.shards}) == 3
        for query in queries:
            assert places(spread.search(**query, top=30)) == places(library.search(**query, top=30))


def test_a_lost_shard_is_named_and_then_placed_again(library, three_workers):
    address, client = three_workers
    with shard_pool(Settings("", cluster=address)) as pool:
        spread = Library(library.store.location, place=pool.place)
        holder = pool.holders(spread.view.searcher.client.shards[1])[0][0]
        with pool._tending:  # or the shard might be back before it is missed
            pool.drop(holder)
            answer = spread.search("elephant", top=None)
        assert (answer.partial, answer.missing, answer.complete) == (True, ["b"], False)
        assert sorted(hit.book for hit in answer) == ["a", "c"]
        eventually(lambda: not spread.view.searcher.client.missing())
        os.kill(client.run(os.getpid)[pool.holders(spread.view.searcher.client.shards[1])[0][0]], signal.SIGKILL)
        eventually(lambda: found(spread, "elephant") == [("a", 1), ("b", 1), ("c", 1)])


def test_with_replicas_readers_notice_neither_a_killed_worker_nor_a_new_snapshot(library, three_workers):
    address, client = three_workers
    client.wait_for_workers(3)
    with serving(library.store.location, "--cluster", address, "--replicas", 2) as url, ThreadPoolExecutor() as readers:

        def read():
            with httpx.Client(base_url=url, timeout=60) as reader:
                while True:
                    answer = reader.get("/api/search", params={"q": "tiger"}).raise_for_status().json()
                    assert not answer["partial"]
                    if len(answer["counts"]) != 3:
                        return len(answer["counts"])

        reading = [readers.submit(read) for _ in range(3)]
        try:
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
            eventually(lambda: len(client.nthreads()) < 3)
        finally:
            library.remove("a")
        assert [reader.result() for reader in reading] == [2, 2, 2]
        assert httpx.get(f"{url}/readyz").status_code == 200
