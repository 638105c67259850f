"""Show how long searches took after each ingest and reindex, against the size of the library."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from bovw.errors import BadCallError
from wordspot.commands.options import add_index


def add_options(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw latency against words, as .png or .svg")
    parser.add_argument("--json", action="store_true")


def run(options: argparse.Namespace) -> int:
    from wordspot.latency import HEADINGS, cells_of, plot_latency
    from wordspot.library import Library

    history = Library(options.index).latency()
    if options.plot:
        if (form := options.plot.suffix.lower()[1:]) not in ("png", "svg"):
            raise BadCallError(f"{options.plot} should end in .png or .svg")
        options.plot.write_bytes(plot_latency(history, form))
    if options.json:
        print(json.dumps([asdict(probe) | {"time": probe.time.isoformat()} for probe in history]))
        return 0
    for when, *cells in (HEADINGS, *map(cells_of, history)):
        print(f"{when:16}" + "".join(f"{cell:>12}" for cell in cells))
    return 0
