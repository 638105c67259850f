"""Say what an index holds, and which pages failed."""

import argparse
import json

from wordspot.commands.terminal import add_index, counted, plain


def add_options(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    parser.add_argument("--json", action="store_true")


def run(options: argparse.Namespace) -> int:
    from wordspot.library import Library

    status = Library(options.index).status()
    if options.json:
        print(json.dumps(status))
        return 0
    print(f"Snapshot {status['snapshot']} of {status['time']}, method {status['method']}")
    counts = [counted(status[f"{noun}s"], noun) for noun in ("book", "page", "word", "shard")]
    print(f"{', '.join(counts)}, {status['bytes'] / 1e6:,.1f} MB")
    for page in status["failed"]:
        print(plain(f"failed: {page['file']} (page {page['page']} of {page['book']}): {page['cause']}"))
    return 0
