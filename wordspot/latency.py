"""Show latency against the size of the library, as a table and as a plot."""

import io
from collections.abc import Sequence

from storage.latency import Latency

HEADINGS = ("Time (UTC)", "After", "Words", "Shards", "MB", "p50 ms", "p95 ms", "p99 ms")


def cells_of(probe: Latency) -> tuple[str, ...]:
    sizes = f"{probe.words:,}", f"{probe.shards:,}", f"{probe.bytes / 1e6:,.1f}"
    times = (f"{ms:.1f}" for ms in (probe.p50_ms, probe.p95_ms, probe.p99_ms))
    return f"{probe.time:%Y-%m-%d %H:%M}", probe.after, *sizes, *times


def plot_latency(history: Sequence[Latency], form: str) -> bytes:
    timed = sorted((probe for probe in history if probe.queries), key=lambda probe: probe.words)
    lines = {name: [(probe.words, getattr(probe, f"{name}_ms")) for probe in timed] for name in ("p99", "p95", "p50")}
    return plot_against_words(lines, form)


def plot_against_words(lines: dict[str, list[tuple[int, float]]], form: str) -> bytes:
    from matplotlib.figure import Figure  # only a plot should wait for it
    from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, NullFormatter

    figure = Figure((7.5, 4), layout="constrained")
    axes = figure.subplots()
    for name, points in lines.items():
        axes.plot([words for words, _ in points], [ms for _, ms in points], "o-", label=name, markersize=4)
    axes.set(xlabel="Words in the library", ylabel="Milliseconds for a search")
    if any(lines.values()):
        axes.set(xscale="log", yscale="log")
        for axis, form_of in ((axes.xaxis, EngFormatter(sep="")), (axes.yaxis, FuncFormatter(lambda ms, _: f"{ms:g}"))):
            axis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=form_of, minor_formatter=NullFormatter())
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(content := io.BytesIO(), format=form)
    return content.getvalue()
