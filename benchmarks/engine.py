"""What each part of the search gains, and how well phrases, broken words and parts of words are found.

python -m benchmarks.engine DATA
"""

import random
import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import regex

from benchmarks.measuring import labels_of, print_table
from benchmarks.quality import LANGUAGES
from bovw.recognition.alphabet import HYPHENS
from bovw.search.engine import FrameEngine
from bovw.search.planning import Tuning
from storage.annotations.boxes import Word, read_words
from tests.support import dask_cluster
from wordspot import Library
from wordspot.evaluation import average_precision, evaluate, spelling_of

_QUERIES = 100
Places = list[tuple[Word, ...]]


def _variant(index: Path, **tuning: Any) -> Library:
    library = Library(index)
    searcher = library.view.searcher
    assert isinstance(searcher.engine, FrameEngine)
    searcher.engine = replace(searcher.engine, tuning=Tuning(**tuning))
    return library


def gains(index: Path, truth: Path) -> dict[str, str]:
    variants = {
        "As shipped": _variant(index),
        "Not expanded": _variant(index, examples=0),
        "Exhaustive": _variant(index, exhaustive=True),
    }
    reports = {name: evaluate(library, truth, _QUERIES, 5) for name, library in variants.items()}
    return {name: f"{report['example']['mAP']:.3f} / {report['typed']['mAP']:.3f}" for name, report in reports.items()}


def other_queries(library: Library, truth: Path) -> dict[str, Any]:
    words, rng = read_words(truth, labelled=True), random.Random(0)
    unlabelled: Places = [(word,) for word in words if not word.text]
    phrases, broken, whole = (defaultdict[str, Places](list) for _ in range(3))
    for first, second in pairwise(words):
        one, other = spelling_of(first.text), spelling_of(second.text)
        if first.text.endswith(tuple(HYPHENS)) and one and other and first.box[1] < second.box[1]:
            broken[one + other].append((first, second))
        elif min(len(one), len(other)) >= 3 and first.page == second.page:
            phrases[f"{one} {other}"].append((first, second))
        whole[one].append((first,))
    syllables = (regex.findall(r"\X", text) for text in rng.sample(sorted(whole), len(whole)))
    parts = [part for letters in syllables if len(part := "".join(letters[1:-1])) >= 5][:_QUERIES]

    def mean_precision(queries: dict[str, Places], neither: dict[str, Places]) -> float | str:
        chosen = rng.sample(sorted(queries), min(_QUERIES, len(queries)))
        scores = [
            _average_precision(library, text, queries[text], neither.get(text, []) + unlabelled) for text in chosen
        ]
        return f"{np.mean(scores):.3f} ({len(scores)})" if scores else ""

    return {
        "Phrase": mean_precision({text: places for text, places in phrases.items() if len(places) > 1}, {}),
        "Broken by a hyphen": mean_precision(broken, whole),
        "`*part*`": mean_precision(
            {f"*{p}*": [w for text in whole if p in text for w in whole[text]] for p in parts}, {}
        ),
    }


def _average_precision(library: Library, text: str, wanted: Places, neither: Places) -> float:
    left, right = list(wanted), []
    for hit in library.search(text, top=200):
        x, y = hit.box[0] + hit.box[2] / 2, hit.box[1] + hit.box[3] / 2

        def holds(place: tuple[Word, ...], file: str = hit.file, x: float = x, y: float = y) -> bool:
            boxes = [word.box for word in place if word.page[0] == file]
            return any(-h / 2 <= x - left <= w + h / 2 and 0 <= y - top <= h for left, top, w, h in boxes)

        if found := next(filter(holds, left), None):
            left.remove(found)
        if found or not any(map(holds, neither)):
            right.append(bool(found))
    return average_precision(right, len(wanted))


def main(data: Path) -> None:
    parts, queries = [], []
    with tempfile.TemporaryDirectory() as folder, dask_cluster(folder) as cluster:
        for name in list(LANGUAGES)[:-1]:
            library, truth = Library(index := Path(folder, name)), labels_of(data / name, Path(folder))
            library.ingest(data / name / "pages", cluster=cluster)
            parts.append({"Set": name} | gains(index, truth))
            queries.append({"Set": name} | other_queries(library, truth))
    print_table(parts)
    print_table(queries)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
