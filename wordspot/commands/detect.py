"""Find the text in photographs, and list and draw its regions."""

import argparse
import json
from pathlib import Path

from bovw.errors import BadCallError
from wordspot.commands.terminal import PARTLY_DONE, counted, plain, say


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    parser.add_argument("--out", type=Path, metavar="PNG", help="draw the regions of one photograph")
    parser.add_argument("--svm-only", action="store_true", help="show what the SVM proposes, unconfirmed")
    parser.add_argument("--json", action="store_true", help="one JSON line for each file")


def run(options: argparse.Namespace) -> int:
    from storage.detectors import shipped_detector
    from storage.sources.images import DecodeOptions
    from storage.sources.reading import read_file
    from wordspot.pictures import draw_regions, save

    if options.out and len(options.files) > 1:
        raise BadCallError("--out draws one photograph; name only one")
    detector, failed = shipped_detector(), False
    for file in options.files:
        try:
            scan = read_file(file, DecodeOptions())
        except BadCallError as error:
            if len(options.files) == 1:
                raise
            say(f"wordspot: {error}")
            failed = True
            continue
        regions = (detector.proposals_in if options.svm_only else detector.lines_in)(scan.grey)
        if options.json:
            print(json.dumps({"file": str(file), "regions": regions}))
        else:
            listed = "".join(f"  {','.join(map(str, box))}" for box in regions)
            print(plain(f"{file}: {counted(len(regions), 'region')}{listed}"))
        if options.out:
            save(draw_regions(read_file(file, DecodeOptions(colour=True)).image, regions), options.out)
    return PARTLY_DONE if failed else 0
