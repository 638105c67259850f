"""Draw the lines and words that ingest would find on a page, to see why it fails."""

import argparse
from pathlib import Path

from wordspot.commands.options import positive
from wordspot.commands.terminal import counted, plain


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="an image, or a PDF or DjVu file")
    parser.add_argument("--page", type=positive, default=1, metavar="N", help="the page, in a file of several")
    parser.add_argument("--out", type=Path, default=Path("inspect.png"), metavar="PNG", help="(default: %(default)s)")


def run(options: argparse.Namespace) -> int:
    from bovw.layout.views import PageImage, View
    from bovw.recognition.encoder import Encoder
    from bovw.recognition.inspection import report_on
    from storage.encoders import shipped_encoder
    from storage.sources.images import DecodeOptions
    from storage.sources.reading import read_file
    from wordspot.pictures import draw_layout, save

    scan = read_file(options.file, DecodeOptions(), options.page)
    lines = report_on(PageImage(View.of(scan.grey), (), scan.pixel_aspect), Encoder(shipped_encoder()))
    save(draw_layout(scan.grey, lines), options.out)
    words = sum(len(line.words) for line in lines)
    print(plain(f"{counted(len(lines), 'line')} and {counted(words, 'word')}, drawn in {options.out}. Guesses:"))
    for number, line in enumerate(lines, 1):
        print(f"{number:3}  {line.guess}")
    return 0
