"""What the commands share: options, messages and progress bars."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import regex

PARTLY_DONE = 3
"""The exit code when some pages or queries failed."""
_LOG_EVERY = 30


def plain(text: str) -> str:
    """Keep names on one line, and from steering the terminal."""
    return regex.sub(r"[\p{Cc}\p{Cs}]", "\ufffd", text)


def say(message: str) -> None:
    print(plain(message), file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a callback that draws bars on a terminal, and writes a line now and then to a log."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID

    console = Console(stderr=True)
    stages: dict[str, tuple[TaskID, float]] = {}
    logged = time.monotonic()
    columns = ("{task.description:<24}", BarColumn(), MofNCompleteColumn(), "{task.fields[pace]}")
    with Progress(*columns, console=console, disable=not console.is_terminal, refresh_per_second=4) as bars:

        def show(stage: str, done: int, total: int) -> None:
            nonlocal logged
            now = time.monotonic()
            if stage not in stages:
                stages[stage] = bars.add_task(stage, pace=""), now
            task, started = stages[stage]
            rate = done / max(now - started, 1e-3)
            pace = (
                f"{rate:.1f} pages/s, {timedelta(seconds=round((total - done) / rate))} left"
                if done and total > 1
                else ""
            )
            bars.update(task, completed=done, total=total, pace=pace)
            if bars.disable and pace and (done == total or now - logged > _LOG_EVERY):
                logged = now
                say(f"{stage}: {done}/{total}, {pace}")

        yield show
