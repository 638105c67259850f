"""Quality, speed and size of every method on the same sets.

    python -m benchmarks.methods DATA [STEP...]

The steps are words, steps, photographs and detection.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import detection
from benchmarks.measuring import WORDSPOT, labels_of, milliseconds, print_table, run, score, wordspot
from bovw.published.sift import STEPS, SiftEngine
from storage.annotations.boxes import read_words
from wordspot import Library
from wordspot.evaluation import evaluate

_SETS = ("kannada-mile", "sanskrit-gos", "washington")
_WORD_METHODS = ("frames", "sift", "hamming", "dolf")


def _ingested(index: Path, *arguments: object) -> Path:
    """The scorer deletes its own index, so make another, and keep what that cost beside it."""
    Path(f"{index}.cpu").write_text(str(wordspot("ingest", *arguments, "--index", index).cpu_seconds))
    return index


def _cost(index: Path) -> dict[str, float]:
    status, seconds = Library(index).status(), float(Path(f"{index}.cpu").read_text())
    shards = sum(shard.bundle.size for shard in Library(index).view.catalogue.shards)
    return {"CPU-seconds a page": seconds / status["pages"], "KB a page": shards / status["pages"] / 1000}


def words(data: Path, folder: Path) -> None:
    """`dolf` takes no boxes. The cost is that of the last set."""
    rows = []
    for method in _WORD_METHODS:
        options = ["--ingest-options", f"--method {method}", "--boxes", "found" if method == "dolf" else "given"]
        rows.append(row := {"Method": f"`{method}`"})
        for name in _SETS:
            row[name] = score(data, data / name, "--ask", "example", *options)["example"]["mAP"]
        row["kannada-mile, damaged"] = score(data, data / _SETS[0], "--ask", "damaged", *options)["damaged"]["mAP"]
        boxes = [] if method == "dolf" else ["--boxes", data / name / "truth.tsv"]
        index = _ingested(folder / f"{method}-{name}", data / name / "pages", "--method", method, *boxes)
        library, examples = Library(index), [w for w in read_words(data / name / "truth.tsv") if w.box[2] > 150][::40]
        times = milliseconds(lambda word, search=library.search: search(file=word.page[0], box=word.box), examples)
        row |= _cost(index) | {"ms a query": np.median(times)}
    print_table(rows)


def steps(data: Path, folder: Path) -> None:
    rows = []
    for name in _SETS[:2]:
        index, truth = folder / f"sift-{name}", data / name / "truth.tsv"
        if not index.exists():
            wordspot("ingest", data / name / "pages", "--index", index, "--method", "sift", "--boxes", truth)
        rows.append({"`sift`": name})
        engine = (library := Library(index)).view.searcher.engine
        assert isinstance(engine, SiftEngine)
        for engine.steps, step in enumerate(STEPS, 1):
            rows[-1][step] = evaluate(library, labels_of(data / name, folder), 150, 5)["example"]["mAP"]
    print_table(rows)


def photographs(data: Path, folder: Path) -> None:
    rows, sets = [], [data / name for name in ("inscriptions-stone", "scene-icdar2003", "scene-notext")]
    for method in ("surf", "rootsift"):
        options = ["--command", WORDSPOT, "--ingest-options", f"--method {method}"]
        shares = json.loads(run(sys.executable, data.parent / "bench" / "score_photos.py", *sets, *options).output)
        index = _ingested(folder / method, *(f"{s.name}={s / 'pages'}" for s in sets), "--method", method)
        search = Library(index).search
        times = milliseconds(lambda file, search=search: search(image=file), (sets[0] / "pages").iterdir())
        rows.append(
            {"Method": f"`{method}`"} | shares["first_hit_right"] | _cost(index) | {"ms a query": np.median(times)}
        )
    print_table(rows)


if __name__ == "__main__":
    known = {
        "words": words,
        "steps": steps,
        "photographs": photographs,
        "detection": lambda data, _: detection.main(data),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[2:] or known:
            known[chosen](Path(sys.argv[1]), Path(scratch))
