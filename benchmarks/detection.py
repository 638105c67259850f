"""Text detection by area, and silence on photographs without text.

python -m benchmarks.detection DATA
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measuring import print_table, wordspot
from bovw.arrays import Array, Box
from storage.annotations.boxes import read_words


def _mask(boxes: list[Box], size: tuple[int, int]) -> Array:
    mask = np.zeros(size[::-1], bool)
    for x, y, width, height in boxes:
        mask[max(0, y) : y + height, max(0, x) : x + width] = True
    return mask


def _regions(folder: Path, *options: str) -> dict[Path, list[Box]]:
    lines = wordspot("detect", "--json", *options, *sorted((folder / "pages").iterdir())).output.splitlines()
    return {Path(line["file"]): line["regions"] for line in map(json.loads, lines)}


def detection(data: Path, *options: str) -> dict[str, object]:
    """Precision and recall count the pixels of all photographs together. The mean F counts each photograph once."""
    truth, areas = defaultdict(list), []
    for word in read_words(data / "scene-icdar2003" / "truth.tsv"):
        truth[word.page[0]].append(word.box)
    for file, regions in _regions(data / "scene-icdar2003", *options).items():
        found, wanted = (_mask(boxes, Image.open(file).size) for boxes in (regions, truth[file.name]))
        areas.append([(found & wanted).sum(), found.sum(), wanted.sum()])
    shared, found, wanted = np.transpose(areas)
    return {
        "Detector": "SVM alone" if options else "SVM, then MSER",
        "Precision": shared.sum() / found.sum(),
        "Recall": shared.sum() / wanted.sum(),
        "F": 2 * shared.sum() / (found + wanted).sum(),
        "Mean F of a photograph": np.mean(2 * shared / np.maximum(found + wanted, 1)),
        "No text, no region": np.mean([not boxes for boxes in _regions(data / "scene-notext", *options).values()]),
    }


def main(data: Path) -> None:
    print_table([detection(data, "--svm-only"), detection(data)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
