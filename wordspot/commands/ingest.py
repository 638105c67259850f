"""Index the new and changed books of one or more sources."""

import argparse

from wordspot.commands.terminal import PARTLY_DONE, add_index, counted, plain, positive, progress_bars, say


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="a folder of books, or NAME=FOLDER")
    add_index(parser)
    parser.add_argument("--boxes", metavar="FILE", help="your own word boxes: a table with the columns page x y w h")
    parser.add_argument("--method", help="how a new index describes words (default: frames)")
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler to use in place of local workers")
    parser.add_argument("--workers", type=positive, metavar="N", help="local workers (default: one for each core)")
    parser.add_argument("--pages-a-shard", type=positive, default=1000, metavar="N", help="(default: %(default)s)")


def run(options: argparse.Namespace) -> int:
    from wordspot.library import Library

    with progress_bars() as progress:
        report = Library(options.index).ingest(
            *options.sources,
            boxes=options.boxes,
            method=options.method,
            cluster=options.cluster,
            workers=options.workers,
            pages_a_shard=options.pages_a_shard,
            progress=progress,
        )
    for failure in report.failed:
        say(f"wordspot: can't read {failure.file} (page {failure.page} of {failure.book}): {failure.cause}")
    summary = ", ".join([counted(report.books, "book"), counted(report.pages, "page"), counted(report.words, "word")])
    notes = [f"{counted(report.unchanged_books, 'book')} unchanged"] * bool(report.unchanged_books)
    notes += [f"{counted(len(report.failed), 'page')} failed"] * bool(report.failed)
    print(plain("; ".join([f"Indexed {summary}", *notes]) + f". Snapshot {report.snapshot} is live."))
    return PARTLY_DONE if report.failed else 0
