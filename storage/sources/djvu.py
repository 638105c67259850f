"""Decode DjVu with the programs of DjVuLibre."""

import io
import shutil
import subprocess
from typing import IO

import regex

from bovw.errors import PassingError, UnreadableError
from storage.sources.files import on_disk
from storage.sources.images import Scan, Wish, check_size, read_image

_PATIENCE = 300


def count_pages(file: IO[bytes]) -> int:
    with on_disk(file) as path:
        return int(_run("djvused", path, "-e", "n"))


def read_djvu(file: IO[bytes], number: int, wish: Wish) -> Scan:
    with on_disk(file) as path:
        sides = regex.findall(rb"\d+", _run("djvused", path, "-e", f"select {number}; size"))
        check_size(int(sides[0]), int(sides[1]), wish)
        pixels = _run("ddjvu", f"-format={'ppm' if wish.colour else 'pgm'}", f"-page={number}", path)
    return Scan((scan := read_image(io.BytesIO(pixels), 1, wish)).image, scan.size)


def _run(program: str, *arguments: str) -> bytes:
    if not shutil.which(program):
        raise PassingError("DjVu needs DjVuLibre: install the package djvulibre-bin (Debian, Ubuntu) or djvulibre")
    done = subprocess.run(
        [program, *arguments], capture_output=True, timeout=_PATIENCE, stdin=subprocess.DEVNULL, check=False
    )
    if done.returncode or not done.stdout:
        raise UnreadableError("not a DjVu file, or damaged or cut short")
    return done.stdout
