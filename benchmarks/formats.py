"""Each format as libraries hold it: words found, the same hit in every form, memory, and pictures of hits.

    python -m benchmarks.formats DATA [STEP...]

The steps are finding, memory and pictures.
"""

import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pypdfium2 as pdfium
import regex
from lxml import etree
from PIL import Image

from benchmarks.measuring import WORDSPOT, print_table, run, wordspot
from tests.support import printed, serving
from wordspot import Library

_LINN = ("pdf/ccitt.pdf", "pdf/jbig2.pdf", "images/palette.png", "made/mrc.pdf", "pdf/cardinal.pdf")
_COLUMN = ("alto-scaled/ocr_gray.jp2", "made/16bit.tif", "made/cmyk.jpg", "made/exif-6.jpg")
A_WORD_OF_EACH = {
    **dict.fromkeys([*_LINN[:-1], "pdf/rotated_skew.pdf"], ("polyphonic",)), "pdf/cardinal.pdf": ("polyphonic",) * 4,
    **dict.fromkeys(_COLUMN, ("reserves",)),
    "pdf/masks.pdf": ("linux",), "pdf/c02-22.pdf": ("watson",), "pdf/2400dpi.pdf": ("linzensoep",),
    "ndnp/page.pdf": ("ordered",), "hocr/ocr_mono.tiff": ("adventure",), "page2013/_0001_b.tif": ("και",),
    "kant/OCR-D-IMG/INPUT_0020.jp2": ("freiheit",), "made/jpx.pdf": ("freiheit",), "images/g4.tif": ("which",),
    "images/g4-wrong-dpi.tif": ("string",), "images/dark-warped-1555.jpg": ("priester",),
    "images/grey-alpha.png": ("message",),
    "images/three-pages-alpha.tiff": ("page",) * 3, "made/three-pages-g4.tif": ("adventure", "which", "και"),
    "djvu/alice.djvu": ("alice",), "djvu/cable.djvu": ("department",) * 2,
}  # fmt: skip


def finding(data: Path, folder: Path) -> None:
    for name in A_WORD_OF_EACH:
        (book := folder / "each" / name).mkdir(parents=True)
        shutil.copy(data / "formats" / name, book)
    wordspot("ingest", folder / "each", "--index", folder / "index")
    library = Library(folder / "index")
    books = {
        name: next(book["id"] for book in library.books() if book["name"].startswith(name)) for name in A_WORD_OF_EACH
    }

    def firsts(name: str, word: str) -> dict[int, np.ndarray]:
        return {hit.page: np.array(hit.box) for hit in library.search(word, books=books[name], top=None).hits[::-1]}

    pages = [(name, page, word) for name, words in A_WORD_OF_EACH.items() for page, word in enumerate(words, 1)]
    missed = [place for place in pages if place[1] not in firsts(place[0], place[2])]
    print(f"{len(pages) - len(missed)} of {len(pages)} pages give a confident hit for a word of theirs. Not: {missed}")
    for forms, word in ((_LINN, "demonstration"), (_COLUMN, "distinguished")):
        boxes = [_upright(box, page) for name in forms for page, box in firsts(name, word).items()]
        print(f"In {len(boxes)} forms of one page, first hits differ by at most {np.ptp(boxes, axis=0).max()} pixels.")
    newspaper = " ".join(etree.parse(data / "formats/ndnp/page.xml").xpath("//@CONTENT"))
    for name, text in ((_LINN[0], (data / "formats/pdf/linn.txt").read_text()), ("ndnp/page.pdf", newspaper)):
        words = regex.findall(r"\b\p{L}{5,}\b", text.lower())
        found = {word: bool(firsts(name, word)) for word in set(words)}
        print(f"{name}: a confident hit for {np.mean([found[word] for word in words]):.1%} of {len(words):,} words.")


def _upright(box: np.ndarray, page: int) -> np.ndarray:
    """Each page of cardinal.pdf is turned a quarter further."""
    (x, y, w, h), width, height = box, 2550, 3300
    ways = [(x, y, w, h), (y, height - x - w, h, w), (width - x - w, height - y - h, w, h), (width - y - h, x, h, w)]
    return np.array(ways[page - 1])


def memory(data: Path, folder: Path) -> None:
    """Each process may map 6 GB, of which the libraries reserve most."""
    printed("elephant")[0].save(folder / "page.pdf", resolution=200)
    for count in (100, 1000):
        document, page = pdfium.PdfDocument.new(), pdfium.PdfDocument(folder / "page.pdf")
        for _ in range(count):
            document.import_pages(page)
        document.save(folder / f"{count}-pages.pdf")
    sheet = np.asarray(Image.open(data / "formats/images/palette.png").convert("L"))
    Image.fromarray(np.tile(sheet, (4, 6))).save(folder / "202-megapixels.jpg")
    Image.new("1", (30_000, 30_000)).save(folder / "900-megapixels.png")
    rows = []
    for file in sorted(folder.glob("*0*-*.*")):
        cost = run("prlimit", f"--as={6 << 30}", WORDSPOT, "ingest", file, "--index", f"{file}.index", "--workers", 1)
        rows.append(
            {
                "File": file.name,
                "Seconds": cost.seconds,
                "Worker's peak MB": cost.largest_mb,
                "": cost.output.split(".")[0],
            }
        )
    print_table(rows)


def pictures(data: Path, folder: Path) -> None:
    """Six connections, as a browser opens. Each search shows pages that the server has not decoded lately."""
    pages, rows = [Image.open(file) for file in sorted((data / "washington" / "pages").rglob("*.*"))], []
    for form in ("jpg", "jp2", "pdf"):
        (book := folder / form).mkdir()
        for number, page in enumerate(pages if form != "pdf" else ()):
            page.save(book / f"{number}.{form}", quality_layers=[10], irreversible=True)
        if form == "pdf":
            pages[0].save(book / "book.pdf", save_all=True, append_images=pages[1:], resolution=300)
        wordspot("ingest", book, "--index", index := folder / f"{form}-index")
        with serving(index) as url, httpx.Client(base_url=url, timeout=60) as web, ThreadPoolExecutor(6) as pool:
            web.get(f"/api/cutouts/{web.get('/api/search?q=fort').json()['hits'][0]['id']}")
            seconds = []
            for word in ("orders", "company", "captain", "with", "they"):
                started, hits = time.perf_counter(), web.get("/api/search", params={"q": word}).json()["hits"]
                assert all(
                    reply.is_success for reply in pool.map(web.get, (f"/api/cutouts/{hit['id']}" for hit in hits))
                )
                seconds.append(time.perf_counter() - started)
        rows.append({"Book": form, "Seconds, median": np.median(seconds), "Slowest": max(seconds)})
    print_table(rows)


if __name__ == "__main__":
    for step in sys.argv[2:] or ["finding", "memory", "pictures"]:
        with tempfile.TemporaryDirectory() as scratch:
            {"finding": finding, "memory": memory, "pictures": pictures}[step](Path(sys.argv[1]), Path(scratch))
