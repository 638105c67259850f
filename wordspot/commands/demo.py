"""Print a few worn books in several scripts, index them, and search them."""

import argparse
import shlex
from pathlib import Path

from wordspot.commands.search import print_answer
from wordspot.commands.terminal import counted, progress_bars, say


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folder", type=Path, default=Path("wordspot-demo"), help="(default: %(default)s)")
    parser.add_argument("--no-serve", action="store_true", help="end after the searches, and open no web page")


def run(options: argparse.Namespace) -> int:
    from wordspot.demo.books import BOOKS, print_books
    from wordspot.library import Library
    from wordspot.pictures import contact_sheet

    folder = options.folder
    say(f"Printing {len(BOOKS)} books in {folder / 'books'}. The first run also compiles the search, once.")
    print_books(folder / "books")
    library = Library(folder / "index")
    with progress_bars() as progress:
        library.ingest(folder / "books", metadata=folder / "metadata.csv", progress=progress)
    status, hits = library.status(), []
    print(f"Indexed {counted(status['pages'], 'page')} and {counted(status['words'], 'word')}.")
    search = f"wordspot search --index {shlex.quote(str(folder / 'index'))} --top 3"
    for book in BOOKS.values():
        print(f"\n$ {search} {shlex.quote(book.query)}", flush=True)
        print_answer(answer := library.search(book.query, top=3))
        hits += answer.hits
    print(f"\n$ {search} --file {hits[0].file} --box {','.join(map(str, hits[0].box))}", flush=True)
    print_answer(answer := library.search(file=hits[0].file, box=hits[0].box, top=3))
    contact_sheet(hits + answer.hits, answer.cut_outs(hits + answer.hits)).save(folder / "hits.png")
    print(f"\nThese hits are drawn in {folder / 'hits.png'}.", flush=True)
    if not options.no_serve:
        from wordspot.server.authentication import Authentication
        from wordspot.server.run import serve

        serve(folder / "index", "127.0.0.1", 0, Authentication(), open_at=f"?q={next(iter(BOOKS.values())).query}")
    return 0
