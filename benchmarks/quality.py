"""The default method on real scans, measured from outside, and its cost beside Tesseract's.

    python -m benchmarks.quality DATA [STEP...]

The steps are finding, uploads and cost. The last needs Tesseract with the sets' languages.
"""

import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.measuring import bytes_in, print_table, run, score, wordspot
from wordspot import Library

LANGUAGES = {
    "antiqua": "lat", "glauber": "frk", "kannada-mile": "kan", "sanskrit-gos": "san", "greek-ajmc": "grc+eng",
    "arabic-jstor": "ara", "washington": "eng", "telugu-wikisource": "tel",
}  # fmt: skip
_WITH_OWN_BOXES = ("washington", "glauber", "kannada-mile", "sanskrit-gos")


def _score(data: Path, name: str, *options: str) -> dict[str, Any]:
    return score(data, data / name, "--min-count", 2 if name.startswith("telugu") else 5, *options)


def finding(data: Path) -> None:
    rows = []
    for name in LANGUAGES:
        found = _score(data, name, "--ask", "example,typed,rare,absent")
        rows.append({"Set": name} | {kind.title(): found[kind]["mAP"] for kind in ("example", "typed", "rare")})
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


if __name__ == "__main__":
    for step in sys.argv[2:] or ["finding", "uploads", "cost"]:
        {"finding": finding, "uploads": uploads, "cost": cost}[step](Path(sys.argv[1]))
