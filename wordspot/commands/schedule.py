"""Run the nightly ingest and the periodic reindex through Prefect, until stopped."""

import argparse

from bovw.errors import BadCallError
from wordspot.commands.options import add_cluster, add_index, add_sources, flow_options, positive
from wordspot.commands.terminal import say


def add_options(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    add_sources(parser, settle_minutes=15)
    add_cluster(parser)
    parser.add_argument("--ingest-cron", default="0 2 * * *", metavar="CRON", help="(default: %(default)s)")
    parser.add_argument("--reindex-cron", default="0 14 * * 0", metavar="CRON", help="(default: %(default)s)")
    parser.add_argument("--timezone", default="UTC", help="such as Asia/Kolkata (default: %(default)s)")
    parser.add_argument(
        "--prefect-port",
        type=positive,
        default=4200,
        metavar="N",
        help="for a server of its own (default: %(default)s)",
    )


def run(options: argparse.Namespace) -> int:
    if not options.sources:
        raise BadCallError("name at least one source")
    from flows.schedule.runner import Timetable, run_schedule
    from wordspot.library import Library

    timetable = Timetable(options.ingest_cron, options.reindex_cron, options.timezone, options.prefect_port)
    run_schedule(Library(options.index).settings(*options.sources, **flow_options(options)), timetable, say)
    return 0
