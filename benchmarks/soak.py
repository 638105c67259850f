"""Sixteen readers search a sharded server, while snapshots change and a worker is killed.

    python -m benchmarks.soak FOLDER [SECONDS]

FOLDER is that of `benchmarks.scale`.
"""

import os
import random
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil
from distributed import Client

from benchmarks.libraries import SIZES, linked_copy
from benchmarks.measuring import WORDSPOT, print_table
from tests.support import dask_cluster, free_port, running
from wordspot import Library

_READERS, _STAGES = 16, 10


def main(folder: Path, seconds: float) -> None:
    library, port = Library(linked_copy(folder / f"index-{SIZES[-1]}", folder / "spare")), free_port()
    words = pd.read_parquet(folder / "labels.parquet", columns=["text"]).text.sample(5000, random_state=0).tolist()
    url, outcomes, times, rows = f"http://127.0.0.1:{port}/api/search", Counter[str](), [], []

    def read(seed: int) -> None:
        with httpx.Client(timeout=60) as reader:
            rng = random.Random(seed)
            while len(rows) < _STAGES:
                reply = reader.get(url, params={"q": rng.choice(words)})
                outcomes[reply.text if reply.is_error else "partial" if reply.json()["partial"] else "whole"] += 1
                times.append(1000 * reply.elapsed.total_seconds())

    with dask_cluster(folder, 3) as cluster, Client(cluster) as client, ThreadPoolExecutor(_READERS) as pool:
        client.wait_for_workers(3)
        options = ["--index", library.store.location, "--port", port, "--cluster", cluster, "--replicas", 2]
        with running(WORDSPOT, "serve", *options, port=port, stderr=None) as server:
            answers = (
                (httpx.get(url, params={"q": word}, timeout=60).json(), library.search(word)) for word in words[:100]
            )
            same = sum(
                [hit["box"] for hit in theirs["hits"]] == [list(hit.box) for hit in ours] for theirs, ours in answers
            )
            readers = [pool.submit(read, seed) for seed in range(_READERS)]
            for stage in range(_STAGES):
                (library.restore if stage % 2 else library.remove)("book-001")
                if stage == 3:
                    os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
                time.sleep(seconds / _STAGES)
                processes = [server.pid, *sorted(client.run(os.getpid).values())]
                own = [
                    memory.rss - memory.shared for memory in (psutil.Process(pid).memory_info() for pid in processes)
                ]
                rows.append(
                    {"Searches": len(times), "Server MB": own[0] / 1e6, "Largest worker MB": max(own[1:]) / 1e6}
                )
            for reader in readers:
                reader.result()
    print_table(rows)
    median, slow, slowest = np.percentile(times, [50, 99, 100])
    print(f"{same} of 100 answers are those of one process. {dict(outcomes)}")
    print(f"Median {median:.0f} ms, p99 {slow:.0f} ms, slowest {slowest:.0f} ms.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 300)
