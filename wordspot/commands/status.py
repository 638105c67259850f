"""Say what an index holds, how its last runs ended, and which pages failed."""

import argparse
import json

from wordspot.commands.options import add_index
from wordspot.commands.terminal import counted, plain


def add_options(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    parser.add_argument("--books", action="store_true", help="say how searchable each book is")
    parser.add_argument("--json", action="store_true")


def run(options: argparse.Namespace) -> int:
    from wordspot.library import Library

    status = Library(options.index).status(options.books)
    if options.json:
        print(json.dumps(status))
        return 0
    print(f"Snapshot {status['snapshot']} of {status['time']}, method {status['method']}")
    counts = [counted(status[f"{noun}s"], noun) for noun in ("book", "page", "word", "shard")]
    print(f"{', '.join(counts)}, {status['bytes'] / 1e6:,.1f} MB")
    for kind, last in status["last_runs"].items():
        print(
            plain(f"last {kind}: {last['result']} at {last['time']}" + f": {last['message']}" * bool(last["message"]))
        )
    for kind in status["running"]:
        print(f"running: {kind}")
    if status["default_access"] != "open":
        print(f"books that no row names have the access {status['default_access']}")
    for page in status["failed"]:
        print(plain(f"failed: {page['file']} (page {page['page']} of {page['book']}): {page['cause']}"))
    for book in status["held"]:
        print(plain(f"held: the new {book} has fewer readable pages; `wordspot accept` takes it"))
    for book in status["removed"]:
        print(plain(f"removed: {book}"))
    for copy in status["copies"]:
        print(
            plain(f"copy: {copy['book']} in {copy['source']} is a copy of {copy['copy_of']}, and counts as that book")
        )
    for book in status["inherited"]:
        print(plain(f"restricted: {book['message']}"))
    for reason in status["reindex_due"]:
        print(f"a reindex is due: {reason}")
    if status["newer_encoder"]:
        print("this release has a better encoder; `wordspot reindex --reread` reads the scans again with it")
    if options.books:
        print("\n pages  failed  no text  words a page  legibility  book")
        for book in status["by_book"]:
            figures = "{pages:6}{failed:8}{without_text:9}{words_a_page:14}{legibility:12.2f}".format(**book)
            print(plain(f"{figures}  {book['book']} ({book['verdict']})"))
    return 0
