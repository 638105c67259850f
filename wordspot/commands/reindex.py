"""Retrain the vocabulary, merge small shards and drop removed books."""

import argparse

from wordspot.commands.ingest import print_report
from wordspot.commands.options import add_cluster, add_index, flow_options
from wordspot.commands.terminal import progress_bars


def add_options(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    parser.add_argument("--reread", action="store_true", help="read the scans again, with this release's encoder")
    parser.add_argument("--if-due", action="store_true", help="do nothing unless `status` says that a reindex is due")
    add_cluster(parser)


def run(options: argparse.Namespace) -> int:
    from wordspot.library import Library

    library = Library(options.index)
    if options.if_due and not library.status()["reindex_due"]:
        print("No reindex is due.")
        return 0
    with progress_bars() as progress:
        report = library.reindex(options.reread, progress, **flow_options(options))
    print_report("Reindexed", report)
    return 0
