"""Read a book's pages from METS."""

import posixpath
from collections.abc import Container
from itertools import accumulate, islice
from typing import NamedTuple
from urllib.parse import unquote

from storage.books import Page
from storage.locations import is_web
from storage.sources.images import IMAGE_SUFFIXES
from storage.sources.markup import Element

_BEST_GROUPS = ("master", "max", "ocr-d-img", "original", "image", "presentation", "default")
_SMALL_GROUPS = ("thumb", "min")
_HREF = "{http://www.w3.org/1999/xlink}href"


class _Image(NamedTuple):
    rank: int
    page: Page

    def preference(self) -> tuple[bool, bool, bool, int]:
        return self.rank > len(_BEST_GROUPS), bool(self.page.error), is_web(self.page.file), self.rank


def is_mets(name: str) -> bool:
    name = posixpath.basename(name).lower()
    return name == "mets.xml" or name.endswith((".mets.xml", "_mets.xml", "-mets.xml"))


def mets_pages(root: Element, name: str, listing: Container[str], remote: bool) -> tuple[list[Page], set[str]]:
    """Return each page's best image, and all the files that the METS names. Only names in `listing` are read."""
    images = {}
    for entry in root.iterfind(".//{*}fileGrp/{*}file"):
        if entry.get("MIMETYPE", "").startswith("image/") or _href(entry).lower().endswith(IMAGE_SUFFIXES):
            use = entry.get("USE") or entry.getparent().get("USE", "")
            images[entry.get("ID")] = _Image(_rank(use.lower()), _page(_href(entry), name, listing, remote))
    maps = sorted(root.iterfind("{*}structMap"), key=lambda entry: entry.get("TYPE", "").lower() != "physical")
    return _pages_in(maps[0], images) if maps else [], {image.page.file for image in images.values()}


def mets_archive(root: Element, name: str, listing: Container[str]) -> str | None:
    """HathiTrust's METS lies beside a zip, and names that and the images in it."""
    entries = root.iterfind(".//{*}fileGrp/{*}file[@MIMETYPE='application/zip']")
    archives = (_page(_href(entry), name, listing, remote=False) for entry in entries)
    return next((archive.file for archive in archives if not archive.error), None)


def _pages_in(division: Element, images: dict[str, _Image]) -> list[Page]:
    """A division's own images are a page only if nothing within it is one. Else they are the book's cover or logo."""
    children = division.findall("{*}div")
    # ORDER counts among siblings, and one that lacks it stays behind the one before.
    orders = accumulate((child.get("ORDER", "").strip() for child in children), _order, initial=0)
    ordered = sorted(zip(islice(orders, 1, None), children, strict=True), key=lambda entry: entry[0])
    if pages := [page for _, child in ordered for page in _pages_in(child, images)]:
        return pages
    pointers = (node.get("FILEID") for pointer in division.iterfind("{*}fptr") for node in pointer.iter("{*}*"))
    choices = [images[pointer] for pointer in pointers if pointer in images]
    return [min(choices, key=_Image.preference).page] if choices else []


def _href(entry: Element) -> str:
    return next((place.get(_HREF) for place in entry.iterfind("{*}FLocat")), None) or ""


def _page(href: str, name: str, listing: Container[str], remote: bool) -> Page:
    if is_web(href):
        return Page(
            href, error="" if remote else "a remote image, fetched only when the METS file is itself the source"
        )
    relative = href.removeprefix("file://").removeprefix("file:").replace("\\", "/")
    paths = [
        posixpath.normpath(posixpath.join(posixpath.dirname(name), path)) for path in (relative, unquote(relative))
    ]
    found = next((path for path in paths if path in listing), None)
    outside = paths[0].startswith(("/", "../"))
    return (
        Page(found)
        if found
        else Page(href, error="lies outside the source" if outside else "the METS names it, but it is missing")
    )


def _rank(use: str) -> int:
    if any(word in use for word in _SMALL_GROUPS):
        return len(_BEST_GROUPS) + 1
    return _BEST_GROUPS.index(use) if use in _BEST_GROUPS else len(_BEST_GROUPS)


def _order(before: int, order: str) -> int:
    return int(order) if order.lstrip("+-").isdecimal() else before
