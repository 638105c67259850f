"""Build synthetic libraries of up to ten million words, and time them beside their peers.

    python -m benchmarks.scale DATA FOLDER [STEP...]

The steps are build, latency, peers, hidden and features. FOLDER keeps the libraries, and needs 10 GB.
"""

import shlex
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import pandas as pd
import psutil
from PIL import Image

from benchmarks.libraries import SIZES, linked_copy, multiply_library, print_library, sources_for
from benchmarks.measuring import WORDSPOT, Cost, bytes_in, milliseconds, print_table, run, score, wordspot
from benchmarks.peers import Peers, Place
from storage.annotations.boxes import read_words
from tests.support import free_port, running
from wordspot import Library
from wordspot.evaluation import average_precision, covers, spelling_of
from wordspot.plots import plot_against_words

_MILLION, _LARGEST = SIZES[-1], 10 * SIZES[-1]
_PAPER_MS = dict(zip(SIZES, (50, 209, 411, 700), strict=True))
_QUERIES, _WARM_UP, _TOP = 300, 100, 20
_PLOT = Path(__file__).parent.parent / "docs" / "latency.svg"


class Scale:
    def __init__(self, data: Path, folder: Path) -> None:
        self._data, self._folder = data, folder
        real = {spelling_of(word.text) for word in read_words(data / "antiqua" / "truth.tsv", labelled=True)}
        self._labels = print_library(folder, left_out=real)
        # Drawn by occurrence, so that common words are asked for as often as they stand in the books.
        smallest = self._labels[(self._labels["size"] == SIZES[0]) & (self._labels.text.str.len() >= 3)]
        self._asked = list(smallest.sample(_WARM_UP + _QUERIES, random_state=0).itertuples())

    def index(self, size: int) -> Path:
        return self._folder / f"index-{size}"

    def build(self) -> None:
        rows = []
        for size, workers in [*((size, 2) for size in SIZES), (SIZES[1], 1), (_MILLION, 1)]:
            shutil.rmtree(index := self.index(size) if workers == 2 else self._folder / "spare", ignore_errors=True)
            cost = wordspot("ingest", *sources_for(self._folder, size), "--index", index, "--workers", workers)
            status = Library(index).status()
            rows.append({"Words": status["words"], "Pages": status["pages"], "Workers": workers})
            rows[-1] |= {"Seconds": cost.seconds, "Peak MB": _peaks(cost), "Index MB": bytes_in(index) / 1e6}
            if size in (SIZES[1], _MILLION):
                copy = linked_copy(self.index(size), self._folder / "spare")
                cost = wordspot("reindex", "--index", copy, "--workers", workers)
                rows[-1] |= {"Reindex seconds": cost.seconds, "Reindex peak MB": _peaks(cost)}
        print_table(rows)
        multiply_library(self.index(_MILLION), self.index(_LARGEST), 10)

    def latency(self) -> None:
        rows, lines = [], dict[str, list[tuple[int, float]]]()
        libraries = {size: Library(self.index(size)) for size in (*SIZES, _LARGEST)}
        times = self._in_turns(
            {(size, kind): ask for size in libraries for kind, ask in _kinds(libraries[size]).items()}
        )
        for size, library in libraries.items():
            status = library.status()
            rows.append({"Words": status["words"], "Shards": status["shards"], "MB": status["bytes"] / 1e6})
            for kind in _kinds(library):
                median, slow = np.percentile(times[size, kind], [50, 99])
                rows[-1] |= {f"{kind}, median ms": median, f"{kind}, p99 ms": slow}
                lines.setdefault(kind, []).append((status["words"], median))
            rows[-1]["The paper's ms"] = _PAPER_MS.get(size, "")
        print_table(rows)
        _PLOT.write_bytes(plot_against_words(lines | {"Shekhar and Jawahar, 2012": [*_PAPER_MS.items()]}, "svg"))

    def peers(self) -> None:
        library, counts = Library(self.index(_MILLION)), self._labels.text.value_counts()
        peers, ours = Peers(library.view.catalogue), _kinds(library)
        on_page = pd.DataFrame(peers.places, columns=["book", "page", "box"]).groupby(["book", "page"]).indices
        rarer = self._labels[self._labels.text.map(counts).between(5, 50) & (self._labels.text.str.len() >= 3)]
        judged = list(rarer.sample(_QUERIES // 2, random_state=0).itertuples())
        rows = {
            word: min(on_page[word.book, word.page], key=lambda row: np.abs(peers.places[row][2] - _box(word)).sum())
            for word in self._asked + judged
        }
        systems = {f"wordspot, {kind.lower()}": ask for kind, ask in ours.items()} | {
            "FAISS, exact scan": lambda word, top=_TOP: peers.like(peers.exact, rows[word], top),
            "FAISS, IVF-PQ": lambda word, top=_TOP: peers.like(peers.approximate, rows[word], top),
            "tantivy, fuzzy": lambda word, top=_TOP: peers.fuzzy(word.text, top),
        }
        quality = {
            name: np.mean([self._precision(ask(word, 100), word.text, counts[word.text]) for word in judged])
            for name, ask in systems.items()
        }
        times = self._in_turns(systems)
        exact = np.median(times["FAISS, exact scan"])
        print_table(
            [
                {"System": name, "Median ms": np.median(ms), "Against the exact scan": exact / np.median(ms)}
                | {"mAP": quality[name]}
                for name, ms in times.items()
            ]
        )
        common = (counts - 5000).abs().idxmin()
        right = sum(self._is_right(place, common) for place in _places(library.search(common, top=None)))
        print(f"All hits for a word with {counts[common]:,} occurrences: recall {right / counts[common]:.3f}\n")

    def hidden(self) -> None:
        """The scorer's ingest adds the real pages to a copy of the million."""
        among = f'[ "$1" = ingest ] && cp -al {shlex.quote(str(self.index(_MILLION)))} "$4"; exec {WORDSPOT} "$@"'
        commands = {"alone": WORDSPOT, "among a million": shlex.join(["sh", "-c", among, "-"])}
        scores = {name: score(self._data, self._data / "antiqua", command=line) for name, line in commands.items()}
        print_table([{"antiqua": name} | {k: s[k]["mAP"] for k in ("example", "typed")} for name, s in scores.items()])

    def features(self) -> None:
        index, port, words = self.index(_MILLION), free_port(), self._asked[:60]
        library, following = Library(index), self._labels.text.shift(-1)
        scans = {file.name: file for source in sources_for(self._folder, _MILLION) for file in source.iterdir()}
        pages = {word: Image.open(scans[word.book] / f"{word.page}.jpg") for word in words}
        cut = {word: pages[word].crop((word.x, word.y, word.x + word.w, word.y + word.h)) for word in words}
        rarest = dict(zip(words, self._labels.text.drop_duplicates(keep=False).sample(60, random_state=0), strict=True))
        commands = {
            "`python -c 'import numba, pyarrow, onnxruntime'`": [
                sys.executable,
                "-c",
                "import numba, pyarrow, onnxruntime",
            ],
            "`wordspot search WORD`, a cold process": [WORDSPOT, "search", "--index", index, words[0].text],
        }
        with running(WORDSPOT, "serve", "--index", index, "--port", port, port=port) as server, httpx.Client() as web:
            kinds: dict[str, Callable[[Any], object]] = {
                "A word": lambda word: library.search(word.text),
                "The same over HTTP": lambda word: web.get(f"http://127.0.0.1:{port}/api/search?q={word.text}").json(),
                "A word that occurs once": lambda word: library.search(rarest[word]),
                "Two letters": lambda word: library.search(word.text[:2]),
                "`start*`": lambda word: library.search(f"{word.text[:4]}*"),
                "`*part*`": lambda word: library.search(f"*{word.text[:4]}*"),
                "A phrase": lambda word: library.search(f"{word.text} {following[word.Index]}"),
                "Two words on a page": lambda word: library.search(f"{word.text} + {rarest[word]}"),
                "In one book": lambda word: library.search(word.text, books=word.book),
                "By metadata": lambda word: library.search(word.text, where="title~book-00"),
                "An uploaded picture": lambda word: library.search(image=cut[word]),
                "1,000 hits": lambda word: library.search(word.text, top=1000),
            }
            times = {name: milliseconds(ask, words[:1] + words)[1:] for name, ask in kinds.items()}
            served = psutil.Process(server.pid).memory_info().rss / 1e6
        for _ in range(7):
            for name, command in commands.items():
                times.setdefault(name, []).append(1000 * run(*command).seconds)
        print_table([{"": name, "Median ms": np.median(ms), "Slowest": max(ms)} for name, ms in times.items()])
        print(f"The server holds {served:,.0f} MB, with an index of {bytes_in(index) / 1e6:,.0f} MB.\n")

    def _in_turns(self, systems: Mapping[Any, Callable[[Any], object]]) -> dict[Any, list[float]]:
        """Taking turns, all are slowed alike by a noisy moment. Other words first warm each system up."""
        times: dict[Any, list[float]] = {name: [] for name in systems}
        for first in range(0, len(self._asked), 50):
            for name, ask in systems.items():
                times[name] += milliseconds(ask, self._asked[first : first + 50])
        return {name: ms[_WARM_UP:] for name, ms in times.items()}

    @cached_property
    def _boxes(self) -> dict[tuple[str, int, str], list[tuple[int, ...]]]:
        boxes: dict[tuple[str, int, str], list[tuple[int, ...]]] = {}
        for word in self._labels.itertuples():
            boxes.setdefault((word.book, word.page, word.text), []).append(_box(word))
        return boxes

    def _is_right(self, place: Place, text: str) -> bool:
        return any(covers(place[2], box) for box in self._boxes.get((*place[:2], text), ()))

    def _precision(self, places: Sequence[Place], text: str, total: int) -> float:
        return average_precision([self._is_right(place, text) for place in places], total)


def _peaks(cost: Cost) -> str:
    return f"{cost.largest_mb:,.0f} / {cost.peak_mb:,.0f}"


def _kinds(library: Library) -> dict[str, Callable[..., list[Place]]]:
    search = library.search
    return {
        "Typed": lambda word, top=_TOP: _places(search(word.text, top=top)),
        "By example": lambda word, top=_TOP: _places(search(book=word.book, page=word.page, box=_box(word), top=top)),
    }


def _places(hits: Any) -> list[Place]:
    return [(hit.book, hit.page, hit.box) for hit in hits]


def _box(word: Any) -> tuple[int, ...]:
    return word.x, word.y, word.w, word.h


if __name__ == "__main__":
    scale = Scale(Path(sys.argv[1]), Path(sys.argv[2]))
    for step in sys.argv[3:] or ["build", "latency", "peers", "hidden", "features"]:
        getattr(scale, step)()
