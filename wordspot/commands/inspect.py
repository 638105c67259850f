"""Draw the lines and words that ingest would find on a page, to see why it fails."""

import argparse
from pathlib import Path

from bovw.errors import UnreadableImageError
from wordspot.commands.terminal import counted, plain, positive


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a page image")
    parser.add_argument("--page", type=positive, default=1, metavar="N", help="the page, in a file of several")
    parser.add_argument("--out", type=Path, default=Path("inspect.png"), metavar="PNG", help="(default: %(default)s)")


def run(options: argparse.Namespace) -> int:
    from bovw.frames.encoder import Encoder
    from bovw.frames.report import report_on
    from storage.encoders import shipped_encoder
    from storage.scans import read_image
    from wordspot.pictures import draw_layout, save

    try:
        page = read_image(options.file, options.page)
    except UnreadableImageError as error:
        raise UnreadableImageError(f"can't read {options.file}: {error}") from error
    lines = report_on(page, Encoder(shipped_encoder()))
    save(draw_layout(page, lines), options.out)
    words = sum(len(line.words) for line in lines)
    print(plain(f"{counted(len(lines), 'line')} and {counted(words, 'word')}, drawn in {options.out}. Guesses:"))
    for number, line in enumerate(lines, 1):
        print(f"{number:3}  {line.guess}")
    return 0
