"""Kill writers at random moments, fill the disk and take the object store away. The library must stay whole.

    python -m benchmarks.faults [KILLS]

The full disk is a small tmpfs, which needs root. The object store is MinIO.
"""

import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from distributed import Client

from benchmarks.measuring import bytes_in, print_table
from storage.index.store import Store
from tests.support import books_of, dask_cluster, found, minio_server, minio_variables, write_book
from wordspot import Library, WordspotError

OPERATIONS = ("ingest", "reindex", "gc")
VICTIMS = [(operation, "driver") for operation in OPERATIONS] + [("ingest", "worker"), ("reindex", "worker")]
_ANIMALS = ("elephant", "tiger", "peacock", "buffalo")
Fault = Callable[[int], None]
"""Called in mid-run with the process id of the driver."""


class Outcome(NamedTuple):
    snapshot: str
    """Which was live after the fault: the old one or a new one."""
    torn_books: list[str]
    """Those that were then neither as before nor as they should end."""
    is_finished: bool
    """Whether a second run left the index as an undisturbed one does."""


class Trials:
    """A small library, a night's changes to it, and how each operation leaves it when nothing goes wrong."""

    def __init__(self, folder: Path, cluster: str) -> None:
        self.folder, self._cluster, self._scans = folder, cluster, folder / "scans"
        # Drivers start with their imports done, so that every kill falls in the work itself.
        self._processes = multiprocessing.get_context("forkserver")
        self._processes.set_forkserver_preload([__name__, "flows.ingest.flow", "zarr"])
        write_book(self._scans / "kept", *_ANIMALS)
        write_book(self._scans / "changed", "tiger")
        _operate("ingest", index := str(folder / "undisturbed"), self._scans, cluster)
        write_book(self._scans / "changed", "peacock", "buffalo")
        write_book(self._scans / "new", *_ANIMALS[::-1])
        self._before, self._after, self._seconds = {}, {}, {}
        for operation in OPERATIONS:
            self._before[operation] = _contents(str(shutil.copytree(index, folder / operation)))
            for location in (self._copy(operation, str(folder / f"warm-{operation}")), index):
                driver, started = self._start(operation, location), time.time()
                driver.join()
            # What follows the last change to the files is not worth a kill.
            changed = max(Path(index, part).stat().st_mtime for part in ("snapshots", "shards"))
            self._seconds[operation] = 1.1 * (changed - started)
            self._after[operation] = _contents(index)

    def run(self, operation: str, moment: float, fault: Fault, index: str, mend: Callable[[], object] = str) -> Outcome:
        """Let a fault strike at a share of the operation's time, and then run it again."""
        driver = self._start(operation, self._copy(operation, index))
        driver.join(moment * self._seconds[operation])
        assert driver.pid
        fault(driver.pid)
        driver.join(300)
        assert not driver.is_alive(), "the driver hangs"
        assert driver.exitcode in (0, -signal.SIGKILL), "the driver ended in a traceback"
        mend()
        before, after, left = self._before[operation], self._after[operation], _contents(index)
        is_old = Library(index).view.snapshot.number == Library(self.folder / operation).view.snapshot.number
        _operate(operation, index, self._scans, self._cluster)
        return Outcome(
            snapshot="old" if is_old else "new",
            torn_books=[book for book in after if left.get(book) not in (before.get(book), after[book])],
            is_finished=_contents(index) == after,
        )

    def kill(self, operation: str, victim: str, seed: int) -> Outcome:
        rng = random.Random(seed)
        with Client(self._cluster, set_as_default=False) as client:
            client.wait_for_workers(2)
            worker = rng.choice(sorted(client.run(os.getpid).values()))

        def fault(driver: int) -> None:
            with suppress(ProcessLookupError):
                os.kill(driver if victim == "driver" else worker, signal.SIGKILL)

        return self.run(operation, rng.random(), fault, str(self.folder / f"{operation}-{victim}-{seed}"))

    def _copy(self, operation: str, index: str) -> str:
        original = Store(str(self.folder / operation))
        for name in original.files(""):
            Store(index).write(name, original.read(name), durable=False)
        return index

    def _start(self, operation: str, index: str) -> multiprocessing.process.BaseProcess:
        arguments = (dict(os.environ), operation, index, self._scans, self._cluster)
        driver = self._processes.Process(target=_drive, args=arguments)
        driver.start()
        return driver


def _drive(environment: dict[str, str], operation: str, index: str, scans: Path, cluster: str) -> None:
    os.environ.update(environment)
    try:
        _operate(operation, index, scans, cluster)
    except WordspotError as error:
        print(f"{operation}: {error}", file=sys.stderr)


def _operate(operation: str, index: str, scans: Path, cluster: str) -> None:
    if operation == "ingest":
        assert not Library(index).ingest(scans, cluster=cluster, pages_a_shard=3).failed
    elif operation == "reindex":
        Library(index).reindex(cluster=cluster)
    else:
        Library(index).gc(keep_days=0)


def _contents(index: str) -> dict[str, object]:
    """An index that opens and verifies, as each book's pages, words and hits."""
    library = Library(index)
    assert library.verify() == []
    return {
        book: (counts, [found(library, animal, books=book) for animal in _ANIMALS])
        for book, *counts in books_of(library)
    }


def store_gone(trials: Trials, folder: Path, operation: str, moment: float) -> Outcome:
    """The store stays away until the run has given up."""
    with minio_server(folder) as (bucket, restart, process):
        return trials.run(operation, moment, lambda _: process.kill(), f"{bucket}/index", restart)


@contextmanager
def _small_disk(folder: Path, size: int) -> Iterator[Callable[[], object]]:
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], check=True)
    try:
        yield lambda: subprocess.run(["mount", "-o", "remount,size=1g", folder], check=True)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def _snapshot_after(outcome: Outcome) -> str:
    assert outcome.is_finished and not outcome.torn_books, outcome
    return outcome.snapshot


def main(kills: int) -> None:
    os.environ |= minio_variables()
    outcomes: dict[str, Counter[str]] = {}
    with tempfile.TemporaryDirectory() as name, dask_cluster(folder := Path(name)) as cluster:
        trials = Trials(folder, cluster)
        for seed in range(kills):
            operation, victim = VICTIMS[seed % len(VICTIMS)]
            live = _snapshot_after(trials.kill(operation, victim, seed))
            outcomes.setdefault(f"kill -9, {victim}, {operation}", Counter())[live] += 1
        for operation in OPERATIONS[:2]:
            outcomes[f"store gone, {operation}"] = Counter(
                [_snapshot_after(store_gone(trials, folder / "minio", operation, 0.4))]
            )
            files = [file for file in (folder / operation).rglob("*") if file.is_file()]
            for room in (20_000, 150_000, 300_000) if os.geteuid() == 0 else ():
                size = bytes_in(folder / operation) + sum(-file.stat().st_size % 4096 for file in files) + room
                with _small_disk(disk := folder / f"disk-{operation}-{room}", size) as enlarge:
                    outcome = trials.run(operation, 0, lambda _: None, str(disk / "index"), enlarge)
                outcomes.setdefault(f"full disk, {operation}", Counter())[_snapshot_after(outcome)] += 1
    print_table([{"Fault": fault, "Old snapshot": n["old"], "A new one": n["new"]} for fault, n in outcomes.items()])


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
