"""Decode one page of a source."""

import io
from pathlib import Path
from typing import IO

from bovw.errors import BadCallError, UnreadableError
from storage.books import Page
from storage.locations import is_web
from storage.sources.djvu import read_djvu
from storage.sources.files import ZipFiles, decoding, open_source
from storage.sources.images import Scan, Wish, read_image
from storage.sources.items import DJVU_SUFFIXES
from storage.sources.limits import MOST_UNPACKED_BYTES


def read_page(location: str, page: Page, wish: Wish, readers: int = 1) -> Scan:
    """`readers` is how many processes may be asking the same web server."""
    if page.error:
        raise UnreadableError(page.error)
    if page.canvas or is_web(page.file):
        from storage.sources.web import fetch

        with decoding():
            return read_image(io.BytesIO(fetch(page.file, location, MOST_UNPACKED_BYTES, readers)), 1, wish)
    files = open_source(location)[0]
    with decoding(), files.open(page.file) as file:
        if page.member:
            return _decode(ZipFiles(file).open(page.member), page.member, page.frame, wish)
        return _decode(file, page.file, page.frame, wish)


def read_file(source: Path | bytes, wish: Wish, frame: int = 1) -> Scan:
    """Decode a file that the user named, or sent."""
    try:
        with decoding(), io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            return _decode(file, "" if isinstance(source, bytes) else source.name, frame, wish)
    except UnreadableError as error:
        raise BadCallError(f"can't read {'the image' if isinstance(source, bytes) else source}: {error}") from error


def _decode(file: IO[bytes], name: str, frame: int, wish: Wish) -> Scan:
    if name.lower().endswith(".pdf"):
        from storage.sources.pdf import read_pdf

        return read_pdf(file, frame, wish)
    return (read_djvu if name.lower().endswith(DJVU_SUFFIXES) else read_image)(file, frame, wish)
