"""Checksums of a page's file and of its pixels, and the check that a scan is still the one that was indexed."""

import hashlib
import posixpath
from dataclasses import replace
from functools import lru_cache
from io import BufferedIOBase
from typing import cast

import numpy as np

from bovw.arrays import Array
from bovw.errors import ScanChangedError, SourceError
from storage.books import Page, digest
from storage.locations import is_web
from storage.sources.faults import decoding
from storage.sources.files import File, open_source
from storage.sources.items import sort_files
from storage.sources.opening import open_item
from storage.sources.reading import open_page

_DIGITS = 32
_BLANK_CONTRAST = 32
"""Grey levels between the lightest and the darkest of a page, specks aside."""
_LEAST_MARKED_PIXELS = 20


def checksum_of(page: Page, file: File) -> str:
    """A server encodes its images anew as it likes, so a page on the web is known by its address."""
    if page.is_remote:
        return digest(page.file)
    file.seek(0)
    return hashlib.file_digest(cast(BufferedIOBase, file), "sha256").hexdigest()[:_DIGITS]


def file_checksum(location: str, page: Page) -> str:
    if page.is_remote:
        return digest(page.file)
    with open_page(location, page) as opened:
        return checksum_of(page, opened.file)


def pixel_checksum(grey: Array) -> str:
    """It outlasts a change of container, such as a page added to a PDF. A blank page has none."""
    sample = grey[::3, ::3]
    if (
        np.count_nonzero(np.abs(sample - np.median(sample[::8, ::8]).astype(np.int16)) > _BLANK_CONTRAST)
        < _LEAST_MARKED_PIXELS
    ):
        return ""
    return hashlib.sha256(np.ascontiguousarray(grey)).hexdigest()[:_DIGITS]


def exists(location: str, page: Page) -> bool:
    try:
        return is_web(location) or bool(open_source(location)[0].stamp(page.file))
    except OSError, SourceError:
        return False


def require_as_indexed(location: str, page: Page, book_path: str, version: str) -> None:
    """Raise `ScanChangedError` if other content has taken the page's name."""
    if page.is_remote or page.error:
        return
    with decoding():
        stamp = str(open_source(location)[0].stamp(page.file))
    if page.checksum:
        is_same = stamp == page.stamp or page.checksum == _checksum_at(location, replace(page, part=1, frame=1), stamp)
    else:
        is_same = _has_version(location, page, book_path, version, stamp)
    if not is_same:
        raise ScanChangedError


@lru_cache(maxsize=4096)
def _checksum_at(location: str, page: Page, stamp: str) -> str:
    return file_checksum(location, page)


def format_1_version(version: str) -> str:
    """Return the part of a version that stands for the files' names, sizes and marks."""
    return version.partition("+")[0].partition("~")[0]


_seen_whole: dict[tuple[str, str], dict[str, str]] = {}
"""For a book's location and version: the stamps of its files when they last added up to that version."""


def _has_version(location: str, page: Page, book_path: str, version: str, stamp: str) -> bool:
    """A page from format 1 has no checksum until the next ingest, so the version of its whole book stands in."""
    if _seen_whole.get((location, version), {}).get(page.file) != stamp:
        files, name = open_source(location)
        folder = posixpath.commonpath([book_path, posixpath.dirname(page.file)])
        listing = files.listing(deep=not page.part, folder=folder)
        items = sort_files(files, {name: listing[name]} if name == page.file else listing)
        books = (book for item in items if page.file in item.files for book in open_item(location, item))
        for book in books:
            if format_1_version(book.version) == format_1_version(version):
                _seen_whole[location, version] = {page.file: page.stamp for page in book.pages}
    return _seen_whole.get((location, version), {}).get(page.file) == stamp
