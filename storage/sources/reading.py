"""Decode one page of a source."""

import io
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bovw.errors import BadCallError, UnreadableError
from storage.books import Page
from storage.locations import is_bucket
from storage.sources.archives import ZipFiles
from storage.sources.djvu import DJVU_SUFFIXES, Beside, read_djvu
from storage.sources.faults import decoding
from storage.sources.files import File, Files, open_source
from storage.sources.images import DecodeOptions, Scan, read_image
from storage.sources.limits import MOST_UNPACKED_BYTES


class PageFile:
    """The innermost file of a page, open."""

    def __init__(self, file: File, name: str, frame: int, beside: Beside | None = None) -> None:
        self.file, self._name, self._frame, self._beside = file, name.lower(), frame, beside

    def decode(self, options: DecodeOptions) -> Scan:
        self.file.seek(0)
        if self._name.endswith(".pdf"):
            from storage.sources.pdf import read_pdf

            return read_pdf(self.file, self._frame, options)
        if self._name.endswith(DJVU_SUFFIXES):
            return read_djvu(self.file, self._frame, options, self._beside)
        return read_image(self.file, self._frame, options)


@contextmanager
def open_page(location: str, page: Page, readers: int = 1) -> Iterator[PageFile]:
    """`readers` is how many processes may be asking the same web server."""
    if page.error:
        raise UnreadableError(page.error)
    with decoding():
        if page.is_remote:
            from storage.sources.web import fetch

            yield PageFile(io.BytesIO(fetch(page.file, location, MOST_UNPACKED_BYTES, readers)), "", 1)
            return
        files = open_source(location)[0]
        with files.open(page.file) as file:
            if page.member:
                archive = ZipFiles(file)
                yield PageFile(archive.open(page.member), page.member, page.frame, _beside(archive, page.member))
            else:
                # Fetched whole, so that no decoder can take a failed request for a damaged file.
                whole = io.BytesIO(file.read()) if is_bucket(location) and not page.part else file
                yield PageFile(whole, page.file, page.frame, _beside(files, page.file))


def read_page(location: str, page: Page, options: DecodeOptions) -> Scan:
    with open_page(location, page) as opened:
        return opened.decode(options)


def read_file(source: Path | bytes, options: DecodeOptions, frame: int = 1) -> Scan:
    """Decode a file that the user named, or sent."""
    try:
        with decoding(), io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            return PageFile(file, "" if isinstance(source, bytes) else source.name, frame).decode(options)
    except UnreadableError as error:
        raise BadCallError(f"can't read {'the image' if isinstance(source, bytes) else source}: {error}") from error


def _beside(files: Files, name: str) -> Beside:
    return lambda other: files.open(posixpath.join(posixpath.dirname(name), other))
