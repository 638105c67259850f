"""Measure searches against a user's own labelled words."""

import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import regex

from bovw.arrays import Box
from bovw.errors import BadCallError
from bovw.recognition.alphabet import HYPHENS, fold
from storage.annotations.boxes import Word, read_words
from wordspot.answers import Hit
from wordspot.library import Library

_TOP = 1000
_Place = tuple[str, int]


class Labels:
    """Whole words by their spelling. Hits on unlabelled pages or boxes, or on broken words, count for nothing."""

    def __init__(self, library: Library, file: Path) -> None:
        self.words = read_words(file, labelled=True)
        pages = {key: library.view.page_of_file(*key) for key in {word.page for word in self.words}}
        self.places = {key: (page.book.id, page.number) for key, page in pages.items()}
        self._labelled = set(self.places.values())
        self._ignored: dict[_Place, list[Box]] = defaultdict(list)
        self.by_spelling: dict[str, list[Word]] = defaultdict(list)
        broken = False
        for word in self.words:
            if broken or not word.text or word.text.endswith(tuple(HYPHENS)):
                self._ignored[self.places[word.page]].append(word.box)
            else:
                self.by_spelling[spelling_of(word.text)].append(word)
            broken = word.text.endswith(tuple(HYPHENS)) and bool(spelling_of(word.text))

    def judge(self, hits: Sequence[Hit], wanted: Sequence[Word], own: Word | None, k: int) -> dict[str, float]:
        left, right, confident = list(wanted), [], []
        for hit in hits:
            place = (hit.book_id, hit.page)
            found = next((word for word in left if self.places[word.page] == place and covers(hit.box, word.box)), None)
            if found:
                left.remove(found)
            if found is own is not None or place not in self._labelled:
                continue
            if found or not any(_holds_middle(box, hit.box) for box in self._ignored[place]):
                right.append(found is not None)
                confident += right[-1:] * hit.confident
        total = len(wanted) - (own is not None)
        return {
            "mAP": average_precision(right, total),
            "mAR": sum(right[:total]) / total,
            f"P@{k}": sum(right[: min(k, total)]) / min(k, total),
            "precision": float(np.mean(confident or [True])),
            "recall": sum(confident) / total,
        }


def evaluate(
    library: Library, file: Path, queries: int = 300, least_count: int = 2, k: int = 5
) -> dict[str, dict[str, float]]:
    """Return mean figures for each kind of query, over a seeded sample of the words of three letters or more."""
    labels = Labels(library, file)
    groups = [
        group for spelling, group in labels.by_spelling.items() if len(spelling) >= 3 and len(group) >= least_count
    ]
    if not groups:
        raise BadCallError(f"no word of three letters or more occurs {least_count} times in {file}")
    pools = {
        "example": [(word, group) for group in groups for word in group if len(group) > 1],
        "typed": [(group[0], group) for group in groups],
    }
    report = {}
    for kind, pool in pools.items():
        rows = []
        for word, group in random.Random(0).sample(pool, min(queries, len(pool))):
            book, page = labels.places[word.page]
            try:
                if kind == "example":
                    hits = library.search(book=book, page=page, box=word.box, top=_TOP).hits
                else:
                    hits = library.search(spelling_of(word.text), top=_TOP).hits
            except BadCallError:
                hits = []
            rows.append(labels.judge(hits, group, word if kind == "example" else None, k))
        if rows:
            report[kind] = {"queries": len(rows)} | {
                name: round(float(np.mean([row[name] for row in rows])), 3) for name in rows[0]
            }
    return report


def average_precision(right: Sequence[bool], total: int) -> float:
    """`right` judges each hit in order, and `total` were to be found."""
    ranks = np.flatnonzero(right)[:total] + 1
    return float((np.arange(1, len(ranks) + 1) / ranks).sum() / total)


def spelling_of(text: str) -> str:
    return regex.sub(r"[^\p{L}\p{M}\p{N}]", "", fold(text))


def covers(hit: Box, word: Box) -> bool:
    """Whether the two share half their joint width, on one line. Labelled boxes are often loose in height."""
    shared = min(hit[0] + hit[2], word[0] + word[2]) - max(hit[0], word[0])
    return 3 * shared >= hit[2] + word[2] and word[1] <= hit[1] + hit[3] / 2 <= word[1] + word[3]


def _holds_middle(region: Box, box: Box) -> bool:
    return all(0 <= box[axis] + box[axis + 2] / 2 - region[axis] <= region[axis + 2] for axis in (0, 1))
