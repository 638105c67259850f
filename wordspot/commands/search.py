"""Find a word: typed, in an image, or in a box on a page."""

import argparse
import gc
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bovw.errors import BadCallError
from wordspot.commands.options import add_index, positive
from wordspot.commands.terminal import PARTLY_DONE, counted, plain, say

if TYPE_CHECKING:
    from wordspot.answers import Answer
    from wordspot.library import Library


def add_options(parser: argparse.ArgumentParser) -> None:
    add_index(parser)
    parser.add_argument(
        "text",
        nargs="*",
        metavar="TEXT",
        help="a word or phrase; * is any part of a word, and + joins words on one page",
    )
    parser.add_argument("--image", metavar="FILE", help="a picture of the word")
    parser.add_argument(
        "--box",
        type=_box,
        metavar="X,Y,W,H",
        help="where the word stands on the page named by --file, or by --book and --page",
    )
    parser.add_argument("--file", help="a page's file, relative to its source")
    parser.add_argument("--book")
    parser.add_argument("--page", type=positive, metavar="N")
    parser.add_argument("--source", help="the page's source, where two hold the same name")
    parser.add_argument(
        "--batch", type=Path, metavar="FILE", help="JSON Lines of queries; prints one JSON line for each"
    )
    parser.add_argument("--top", type=positive, default=20, metavar="N", help="how many hits (default: %(default)s)")
    parser.add_argument("--all", action="store_const", const=None, dest="top", help="all confident hits")
    parser.add_argument(
        "--in", action="append", dest="books", metavar="BOOK", help="search only this book; may be repeated"
    )
    parser.add_argument(
        "--where",
        action="append",
        metavar="FILTER",
        help="language=kan, title~voyage or year=1700..1799; may be repeated",
    )
    parser.add_argument("--script", help="turn Latin letters into this Indic script, such as devanagari")
    parser.add_argument("--scheme", default="iast", help="iast (default) or itrans")
    parser.add_argument("--font", metavar="FILE", help="a font for letters that have to be drawn")
    parser.add_argument("--sheet", type=Path, metavar="PNG", help="draw the hits as a contact sheet")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--csv", action="store_true")


def run(options: argparse.Namespace) -> int:
    gc.set_threshold(50_000)  # looking for cycles while the libraries load would take a tenth of the time
    from wordspot.library import Library

    library = Library(options.index)
    settings = {name: getattr(options, name) for name in ("top", "books", "where", "script", "scheme", "font")}
    query = {name: getattr(options, name) for name in ("image", "box", "file", "book", "page", "source")}
    if options.batch:
        if options.text or options.sheet or any(query.values()):
            raise BadCallError("--batch holds its own queries, and draws no sheet")
        return _run_batch(library, options.batch, settings)
    answer = library.search(" ".join(options.text) if options.text else None, **query, **settings)
    if options.json:
        print(json.dumps(answer.to_json()))
    elif options.csv:
        print(answer.to_csv(), end="")
    else:
        print_answer(answer)
    if options.sheet:
        from wordspot.pictures import MOST_ON_A_SHEET, contact_sheet, save

        shown = answer.hits[:MOST_ON_A_SHEET]
        save(contact_sheet(shown, answer.cut_outs(shown)), options.sheet)
    return 0


def print_answer(answer: Answer) -> None:
    confident = sum(hit.confident for hit in answer.hits)
    more = "" if answer.complete else "; --all lists the rest"
    say(f"{counted(confident, 'confident hit') if confident else 'No confident match'} in {answer.ms:.1f} ms{more}")
    for rank, hit in enumerate(answer.hits):
        if rank == confident:
            print("less likely:")
        place = " + ".join(",".join(map(str, box)) for box in hit.parts or [hit.box])
        print(plain(f"{hit.score:.2f}  {hit.book}  p. {hit.page}  {hit.file}  {place}  guess: {hit.guess}"))


def _box(text: str) -> list[int]:
    try:
        x, y, width, height = map(int, text.replace(",", " ").split())
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not X,Y,W,H") from None
    return [x, y, width, height]


def _run_batch(library: Library, file: Path, settings: dict[str, Any]) -> int:
    from storage.annotations.tables import read_text
    from wordspot.requests import BatchLine, parse

    lines = [line for line in read_text(file).replace("\r", "\n").split("\n") if line.strip()]
    library.view.opened()  # a bad index fails the run, not each query
    failed = 0
    for line in lines:
        number = None
        try:
            number = parse(BatchLine.Named, line).id
            result = library.search(**settings | parse(BatchLine, line).arguments()).to_json()
        except BadCallError as error:
            result, failed = {"error": str(error)}, failed + 1
        print(json.dumps({"id": number} | result), flush=True)
    if failed:
        say(f"wordspot: {failed} of {len(lines)} queries failed")
    return PARTLY_DONE if failed else 0
