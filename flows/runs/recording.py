"""Leave a record of each run in the index, so that a night's failure shows in the morning."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from bovw.errors import BadCallError, BadIndexError, SourceError, StorageError, WordspotError
from flows.runs.reports import Report
from storage.index import runs, snapshots
from storage.index.runs import Run
from storage.index.store import Store

_CAUSES = (
    (SourceError, "source"), (BadCallError, "settings"), (BadIndexError, "index"), (StorageError, "storage"),
    (OSError, "storage"), (Exception, "error"), (BaseException, "stopped"),
)  # fmt: skip
_MOST_MESSAGES = 5


class Recorder:
    def __init__(self, store: Store, kind: str) -> None:
        self._store, self._name, self._run = store, runs.new_run_name(kind), Run(kind)
        self._ended, self._heart = threading.Event(), threading.Thread(target=self._beat, daemon=True)

    def begin(self) -> None:
        """Until this is called nothing is written, so a wrong call leaves no new folder."""
        if not self._heart.ident:
            self._store.require_conditional_writes()
            runs.keep_run(self._store, self._name, self._run)
            self._heart.start()

    def finish(self, report: Report) -> Report:
        causes, sources = report.causes(), [failure.name for failure in report.failed_sources]
        problems = report.problems()
        rest = [f"and {len(problems) - _MOST_MESSAGES:,} more"] * (len(problems) > _MOST_MESSAGES)
        message = "; ".join(problems[:_MOST_MESSAGES] + rest)
        self._end(
            replace(
                self._run, result=runs.PARTIAL if causes else runs.DONE, causes=causes, message=message, sources=sources
            )
        )
        return report

    def fail(self, error: BaseException) -> None:
        cause = next(cause for kind, cause in _CAUSES if isinstance(error, kind))
        message = str(error) if isinstance(error, WordspotError) else f"{type(error).__name__}: {error}"
        self._end(replace(self._run, result=runs.FAILED, causes=[cause], message=message.partition("\n")[0]))

    def _end(self, run: Run) -> None:
        self._ended.set()
        if self._heart.ident:
            self._heart.join()
            with suppress(StorageError, OSError):  # its silence then says that it failed
                runs.keep_run(self._store, self._name, run)
                runs.forget_old_runs(self._store, run.kind)

    def _beat(self) -> None:
        while not self._ended.wait(runs.HEARTBEAT_SECONDS):
            with suppress(StorageError, OSError):
                runs.keep_run(self._store, self._name, self._run)


@contextmanager
def recording(store: Store, kind: str) -> Iterator[Recorder]:
    recorder = Recorder(store, kind)
    try:
        if snapshots.numbers(store):
            recorder.begin()
        yield recorder
    except BaseException as error:
        recorder.fail(error)
        raise
