"""Measure mAP, mean average recall and precision at k on your own labelled pages."""

import argparse
import json
from pathlib import Path

from wordspot.commands.options import add_index, positive


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", type=Path, metavar="LABELS", help="a table with the columns page x y w h text")
    add_index(parser)
    parser.add_argument(
        "--queries", type=positive, default=300, metavar="N", help="of each kind (default: %(default)s)"
    )
    parser.add_argument(
        "--min-count",
        type=positive,
        default=2,
        metavar="N",
        help="ask for words that occur this often (default: %(default)s)",
    )
    parser.add_argument("-k", type=positive, default=5, help="(default: %(default)s)")
    parser.add_argument("--json", action="store_true")


def run(options: argparse.Namespace) -> int:
    from wordspot.evaluation import evaluate
    from wordspot.library import Library

    report = evaluate(Library(options.index), options.labels, options.queries, options.min_count, options.k)
    if options.json:
        print(json.dumps(report))
        return 0
    print(" " * 8 + "".join(f"{name:>11}" for name in next(iter(report.values()))))
    for kind, figures in report.items():
        print(f"{kind:8}" + "".join(f"{value:>11}" for value in figures.values()))
    return 0
