"""Run commands and count what they cost, all their processes included. Print tables for the docs."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

from tests.support import WORDSPOT

_LOOK_EVERY = 0.1


class Cost(NamedTuple):
    output: str
    seconds: float
    cpu_seconds: float
    peak_mb: float
    """Of all its processes together, less the files that they map."""
    largest_mb: float
    """Of the largest one."""


def run(*command: object, env: Mapping[str, str] | None = None) -> Cost:
    """The system counts only children that were waited for, so the others are looked at as they run."""
    started, cpu, peak, largest = time.perf_counter(), dict[int, float](), 0, 0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=errors, env={**os.environ, **(env or {})})
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                cpu |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
                held = [memory.rss - memory.shared for memory in map(psutil.Process.memory_info, family)]
                peak, largest = max(peak, sum(held)), max(largest, *held)
            time.sleep(min(_LOOK_EVERY, (time.perf_counter() - started) / 50))
        seconds, usage = time.perf_counter() - started, ended[2]
        output.seek(0)
        errors.seek(0)
        if os.waitstatus_to_exitcode(ended[1]) not in (0, 3):
            sys.exit(f"{' '.join(map(str, command))[:300]} failed: {errors.read()[-2000:]}")
        cpu_seconds = max(sum(cpu.values()), usage.ru_utime + usage.ru_stime)
        return Cost(output.read(), seconds, cpu_seconds, peak / 1e6, largest / 1e6)


def wordspot(*arguments: object) -> Cost:
    return run(WORDSPOT, *arguments)


def score(data: Path, labelled_set: Path, *options: object, command: str = WORDSPOT) -> dict[str, Any]:
    """Measure from outside, with the scorer that lies beside the labelled sets."""
    scorer = data.parent / "bench" / "score.py"
    return dict(json.loads(run(sys.executable, scorer, labelled_set, "--command", command, *options).output))


def labels_of(labelled_set: Path, folder: Path) -> Path:
    """Write a set's words and its unlabelled regions as one table, for `wordspot eval`."""
    truth, unlabelled = (labelled_set / f"{name}.tsv" for name in ("truth", "unlabelled"))
    regions = unlabelled.read_text().splitlines()[1:] if unlabelled.exists() else []
    (table := folder / "labels.tsv").write_text(
        truth.read_text() + "".join(row.rpartition("\t")[0] + "\n" for row in regions)
    )
    return table


def milliseconds(ask: Callable[[Any], object], questions: Iterable[Any]) -> list[float]:
    times = []
    for question in questions:
        started = time.perf_counter()
        ask(question)
        times.append(1000 * (time.perf_counter() - started))
    return times


def bytes_in(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def print_table(rows: list[dict[str, Any]]) -> None:
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [headings, ["---"] * len(headings), *([_cell(row.get(name, "")) for name in headings] for row in rows)]
    print("".join(f"| {' | '.join(line)} |\n" for line in lines), flush=True)


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.3f}" if abs(value) <= 1 else f"{value:.1f}" if abs(value) < 100 else f"{value:,.0f}"
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)
