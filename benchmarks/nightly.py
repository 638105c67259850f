"""What a night's ingest costs in a library of 10,000 pages, and what adding books one by one does to quality.

python -m benchmarks.nightly DATA
"""

import random
import shlex
import shutil
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from PIL import Image

from benchmarks.measuring import WORDSPOT, print_table, score, wordspot
from tests.support import FILLER, typesetter

_BOOKS, _PAGES, _LONG_BOOK = 50, 200, 1000
_BOOK_BY_BOOK = """
[ "$1" = ingest ] || exec {wordspot} "$@"
mv "$2" "$2-waiting" && mkdir "$2"
for book in "$2-waiting"/*; do mv "$book" "$2" && {wordspot} "$@" || exit 1; done
{then}
"""


def repeats(folder: Path) -> None:
    """The pages are small, which makes the first ingest short and so the repeat's share large."""
    printed = islice(typesetter().print(random.Random(0).choices(FILLER, k=60 * _PAGES)), _PAGES)
    (book := folder / "alone" / "book").mkdir(parents=True)
    for number, page in enumerate(printed):
        Image.fromarray(page.pixels).save(book / f"{number}.jpg")
    for number in range(_BOOKS):
        _distinct_copy(book, folder / "scans" / f"book-{number}")
    ingest = ("ingest", folder / "scans", "--index", folder / "index")
    seconds = {"First ingest": wordspot(*ingest).seconds, "Again, unchanged": wordspot(*ingest).seconds}
    _distinct_copy(book, folder / "scans" / "new")
    seconds["One more book"] = wordspot(*ingest).seconds
    seconds["That book alone"] = wordspot("ingest", book, "--index", folder / "small").seconds
    print_table([{"": "Seconds"} | seconds])


def _distinct_copy(book: Path, copy: Path) -> None:
    """Bytes after a JPEG's end keep it from counting as a copy."""
    for page in shutil.copytree(book, copy).iterdir():
        page.write_bytes(page.read_bytes() + copy.name.encode())


def renaming(data: Path, folder: Path) -> None:
    (book := folder / "scans" / "book").mkdir(parents=True)
    pages = sorted(page for page in (data / "kannada-mile" / "pages").rglob("*") if page.is_file())
    for number, page in enumerate(islice(cycle(pages), _LONG_BOOK)):
        shutil.copyfile(page, book / f"{number}{page.suffix}")
    ingest = ("ingest", folder / "scans", "--index", folder / "index")
    first = wordspot(*ingest)
    book.rename(book.with_name("renamed"))
    costs = {"Ingest": first, "After renaming": wordspot(*ingest)}
    print_table(
        [
            {"A book of 1,000 pages": step, "Seconds": c.seconds, "CPU-seconds": c.cpu_seconds}
            for step, c in costs.items()
        ]
    )


def book_by_book(data: Path) -> None:
    def nightly(then: str) -> str:
        return shlex.join(["sh", "-c", _BOOK_BY_BOOK.format(wordspot=WORDSPOT, then=then), "-"])

    ways = {
        "One ingest": WORDSPOT,
        "A book a night": nightly(""),
        "Then a reindex": nightly(f'{WORDSPOT} reindex --index "$4"'),
    }
    scores = {way: score(data, data / "kannada-mile", command=command) for way, command in ways.items()}
    print_table(
        [{"kannada-mile": way} | {k: found[k]["mAP"] for k in ("example", "typed")} for way, found in scores.items()]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        repeats(Path(scratch))
        renaming(Path(sys.argv[1]), Path(scratch, "long"))
    book_by_book(Path(sys.argv[1]))
