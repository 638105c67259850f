"""The default method on real scans, measured from outside, and its cost beside Tesseract's.

    python -m benchmarks.quality DATA [STEP...]

The steps are finding, uploads, cost and hands. `cost` needs Tesseract with the sets' languages, and `hands` a Python
with rapidocr and rapidfuzz, named by PEER_PYTHON.
"""

import json
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.measuring import bytes_in, print_table, run, score, wordspot
from tests.support import WORDSPOT
from wordspot import Library

LANGUAGES = {
    "antiqua": "lat", "glauber": "frk", "kannada-mile": "kan", "sanskrit-gos": "san", "greek-ajmc": "grc+eng",
    "arabic-jstor": "ara", "washington": "eng", "telugu-wikisource": "tel",
}  # fmt: skip
HANDS = ("french-18c", "french-medieval", "french-peraire", "french-tribunal", "french-notary", "german-kurrent")
_WITH_OWN_BOXES = ("washington", "glauber", "kannada-mile", "sanskrit-gos")


def _score(data: Path, name: str, *options: str) -> dict[str, Any]:
    return score(data, data / name, "--min-count", 2 if name.startswith("telugu") else 5, *options)


def finding(data: Path) -> None:
    rows = []
    for name in LANGUAGES:
        found = _score(data, name, "--ask", "example,typed,rare,absent,numbers")
        rows.append({"Set": name} | {kind.title(): found[kind]["mAP"] for kind in ("example", "typed", "rare")})
        rows[-1]["Numbers"] = found.get("numbers", {}).get("mAP", "")
        if name in _WITH_OWN_BOXES:
            rows[-1]["Example, boxes given"] = _score(data, name, "--ask", "example", "--boxes", "given")["example"][
                "mAP"
            ]
        for kind in ("typed", "example"):
            rows[-1][f"Confident, {kind}"] = "{precision:.3f} / {recall:.3f}".format(**found[kind])
        rows[-1]["Absent"] = found["absent"]["no_confident_hit"]
    print_table(rows)


def uploads(data: Path) -> None:
    scores = {name: _score(data, name, "--ask", "example,upload,damaged") for name in LANGUAGES}
    kinds = ("example", "upload", "damaged")
    print_table(
        [{"Set": name} | {kind.title(): found[kind]["mAP"] for kind in kinds} for name, found in scores.items()]
    )


def cost(data: Path) -> None:
    def tesseract(name: str) -> float:
        with tempfile.NamedTemporaryFile("w") as pages:
            print(
                *(page for page in (data / name / "pages").rglob("*") if page.is_file()),
                sep="\n",
                file=pages,
                flush=True,
            )
            return run(
                "tesseract", pages.name, "-", "-l", LANGUAGES[name], "tsv", env={"OMP_THREAD_LIMIT": "1"}
            ).cpu_seconds

    with tempfile.TemporaryDirectory() as folder:
        for name in LANGUAGES:
            shutil.copytree(data / name / "pages", Path(folder, "pages", name))
        ours = wordspot("ingest", Path(folder, "pages"), "--index", index := Path(folder, "index"))
        status, size = Library(index).status(), bytes_in(index)
    with ThreadPoolExecutor(2) as pool:
        theirs = sum(pool.map(tesseract, LANGUAGES))
    figures = {"Pages": status["pages"], "Words": status["words"], "Bytes a word": size / status["words"]}
    figures |= {"CPU-seconds a page": ours.cpu_seconds / status["pages"], "Tesseract's": theirs / status["pages"]}
    print_table([figures | {"Times less": theirs / ours.cpu_seconds}])


def hands(data: Path) -> None:
    """Typed search in sets that are transcribed by the line, beside PP-OCRv6."""
    bench, rows = data.parent / "bench", []
    commands = (WORDSPOT, f"{os.environ['PEER_PYTHON']} {bench / 'paddle_peer.py'}")
    for name in HANDS:
        costs = (run(sys.executable, bench / "score_lines.py", data / name, "--command", line) for line in commands)
        ours, theirs = (json.loads(cost.output)["typed"] for cost in costs)
        confident = "{precision:.3f} / {recall:.3f}".format(**ours)
        rows.append({"Set": name, "Typed": ours["mAP"], "Confident": confident, "PP-OCRv6": theirs["mAP"]})
    print_table(rows)


if __name__ == "__main__":
    steps = {step.__name__: step for step in (finding, uploads, cost, hands)}
    for name in sys.argv[2:] or steps:
        steps[name](Path(sys.argv[1]))
