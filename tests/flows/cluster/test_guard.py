import os
import time

from flows.cluster.connection import connect
from flows.cluster.guard import guarded_map
from flows.settings import Settings


def test_a_job_that_hangs_or_kills_its_worker_costs_only_itself():
    def job(name):
        return {"hang": lambda: time.sleep(99), "crash": lambda: os._exit(1)}.get(name, name.upper)()

    with connect(Settings("", workers=2)) as workers:
        results = dict(guarded_map(workers(), job, ["a", "hang", "b", "crash", "c"], seconds=2))
    assert "longer than the limit of 2 seconds" in str(results.pop("hang"))
    assert "killed its worker" in str(results.pop("crash"))
    assert results == {"a": "A", "b": "B", "c": "C"}
