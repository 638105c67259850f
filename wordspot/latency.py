"""Show latency against the size of the library, as a table and as a plot."""

from collections.abc import Sequence

from storage.index.latency import Latency
from wordspot.plots import plot_against_words

HEADINGS = ("Time (UTC)", "After", "Words", "Shards", "MB", "p50 ms", "p95 ms", "p99 ms")


def cells_of(probe: Latency) -> tuple[str, ...]:
    sizes = f"{probe.words:,}", f"{probe.shards:,}", f"{probe.bytes / 1e6:,.1f}"
    times = (f"{ms:.1f}" for ms in (probe.p50_ms, probe.p95_ms, probe.p99_ms))
    return f"{probe.time:%Y-%m-%d %H:%M}", probe.after, *sizes, *times


def plot_latency(history: Sequence[Latency], form: str) -> bytes:
    timed = sorted((probe for probe in history if probe.queries), key=lambda probe: probe.words)
    lines = {name: [(probe.words, getattr(probe, f"{name}_ms")) for probe in timed] for name in ("p99", "p95", "p50")}
    return plot_against_words(lines, form)
