import resource

import psutil
import pytest
from distributed import Client

from benchmarks.faults import VICTIMS, Trials, store_gone


@pytest.fixture(scope="module")
def trials(tmp_path_factory, cluster):
    return Trials(tmp_path_factory.mktemp("faults"), cluster)


@pytest.mark.parametrize(("operation", "victim"), VICTIMS[:4])
def test_after_a_kill_the_index_is_whole_and_a_rerun_finishes(trials, operation, victim):
    outcome = trials.kill(operation, victim, seed=7)
    assert (outcome.torn_books, outcome.is_finished) == ([], True)


def test_workers_that_cannot_write_leave_the_old_snapshot(trials, cluster, tmp_path):
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        workers = [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]

    def limit_files_to(size):
        for worker in workers:
            worker.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    index = str(tmp_path / "index")
    try:
        assert trials.run("ingest", 0, lambda _: limit_files_to(2000), index, lambda: limit_files_to(-1)) == (
            "old",
            [],
            True,
        )
    finally:
        limit_files_to(-1)


def test_an_object_store_that_goes_away_leaves_the_old_snapshot(trials, tmp_path):
    assert store_gone(trials, tmp_path, "ingest", 0.2) == ("old", [], True)
