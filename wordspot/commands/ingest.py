"""Index the new and changed books of one or more sources."""

import argparse

from flows.runs.reports import Forecast, Report
from wordspot.commands.options import add_cluster, add_index, add_sources, flow_options
from wordspot.commands.terminal import PARTLY_DONE, counted, plain, progress_bars, say


def add_options(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    add_sources(parser, settle_minutes=0)
    add_cluster(parser)
    parser.add_argument(
        "--retry-failed", action="store_true", help="read books with failed pages again, though unchanged"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="show the plan, its hours and its disk, and write nothing"
    )


def run(options: argparse.Namespace) -> int:
    from wordspot.library import Library

    library = Library(options.index)
    if options.dry_run:
        _print_forecast(library.forecast(*options.sources, **flow_options(options)))
        return 0
    with progress_bars() as progress:
        report = library.ingest(*options.sources, progress=progress, **flow_options(options))
    print_report("Indexed", report)
    return PARTLY_DONE if report.causes() else 0


def print_report(verb: str, report: Report) -> None:
    for message in report.messages():
        say(f"wordspot: {message}")
    parts = [
        f"{verb} {counted(report.books, 'book')}, {counted(report.pages, 'page')}, {counted(report.words, 'word')}"
    ]
    parts += [f"{counted(report.unchanged, 'book')} unchanged"] * bool(report.unchanged)
    parts += [f"{counted(len(report.failed), 'page')} failed"] * bool(report.failed)
    parts += [f"{counted(len(report.failed_sources), 'source')} failed"] * bool(report.failed_sources)
    parts += [f"{counted(len(report.held_back), 'book')} held back"] * bool(report.held_back)
    print("; ".join(parts) + f". Snapshot {report.snapshot} is live." * bool(report.snapshot))


def _print_forecast(forecast: Forecast) -> None:
    for note in forecast.notes:
        say(f"wordspot: {note}")
    for book, pages in forecast.books:
        print(plain(f"would read {book}: {counted(pages, 'page')}"))
    pages, hours = sum(pages for _, pages in forecast.books), forecast.hours
    time = f"{hours:.1f} hours" if hours >= 1 else f"{60 * hours:.1f} minutes"
    print(
        f"{counted(len(forecast.books), 'book')} to read, {counted(pages, 'page')}; {forecast.unchanged:,} unchanged."
    )
    print(f"About {time} on {counted(forecast.workers, 'worker')}, and {forecast.bytes / 1e6:,.1f} MB of index.")
