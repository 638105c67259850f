"""Answer searches over HTTP."""

import argparse

from wordspot.commands.terminal import add_index


def add_options(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    parser.add_argument("--port", type=int, default=8000, help="(default: %(default)s; 0 picks a free one)")


def run(options: argparse.Namespace) -> int:
    from wordspot.library import Library
    from wordspot.server.run import serve

    serve(Library(options.index), options.port)
    return 0
