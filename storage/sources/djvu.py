"""Decode DjVu with the programs of DjVuLibre."""

import io
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import regex

from bovw.errors import PassingError, UnreadableError
from storage.sources.files import File, on_disk
from storage.sources.images import DecodeOptions, Scan, check_size, read_image

DJVU_SUFFIXES = (".djvu", ".djv")
_PATIENCE = 300
_BUNDLED = 0x80
_HEAD_BYTES = 4096
Beside = Callable[[str], File]
"""Opens another file in the same folder."""


def count_pages(file: File) -> int:
    with on_disk(file) as path:
        return int(_run("djvused", path, "-e", "n"))


def indirect_parts(file: File) -> tuple[list[str], list[str]]:
    """Return the files that the index of an indirect document names: its pages, and all of them. Others name none."""
    head = file.read(25)
    if head[12:20] != b"DJVMDIRM" or head[24:] >= bytes([_BUNDLED]):
        return [], []
    with on_disk(file) as path:
        parts = regex.findall(r"(?m)^\s+(.+) -> (.+)$", _run("djvudump", path).decode())
        pages = regex.findall(
            r"(?m)^\s*\d+ P\s+\d+\s+(.+?)(?:\s+[FT]=.*)?$", _run("djvused", path, "-u", "-e", "ls").decode()
        )
    return [dict(parts).get(page, page) for page in pages], [name for _, name in parts]


def read_djvu(file: File, number: int, options: DecodeOptions, beside: Beside | None) -> Scan:
    with _with_includes(file, beside) as path:
        sides = regex.findall(rb"\d+", _run("djvused", path, "-e", f"select {number}; size"))
        check_size(int(sides[0]), int(sides[1]), options)
        pixels = _run("ddjvu", f"-format={'ppm' if options.colour else 'pgm'}", f"-page={number}", path)
    return Scan((scan := read_image(io.BytesIO(pixels), 1, options)).image, scan.size)


@contextmanager
def _with_includes(file: File, beside: Beside | None) -> Iterator[str]:
    """A page of an indirect document takes its letters' shapes from files beside it, which may lie in no folder."""
    head = file.read(_HEAD_BYTES)
    chunks = regex.finditer(rb"(?s)INCL\0\0\0(.)", head) if head[12:16] == b"DJVU" else ()
    names = [Path(head[chunk.end() : chunk.end() + chunk[1][0]].decode().strip()).name for chunk in chunks]
    if not (names and beside):
        with on_disk(file) as path:
            yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            with beside(name) as included:
                Path(folder, name).write_bytes(included.read())
        (page := Path(folder, ".page.djvu")).write_bytes(head + file.read())
        yield str(page)


def _run(program: str, *arguments: str) -> bytes:
    if not shutil.which(program):
        raise PassingError("DjVu needs DjVuLibre: install the package djvulibre-bin (Debian, Ubuntu) or djvulibre")
    done = subprocess.run(
        [program, *arguments], capture_output=True, timeout=_PATIENCE, stdin=subprocess.DEVNULL, check=False
    )
    if done.returncode < 0:
        raise PassingError(f"{program} was killed, by a crash or for want of memory")
    if done.returncode or not done.stdout:
        raise UnreadableError("not a DjVu file, or damaged or cut short")
    return done.stdout
