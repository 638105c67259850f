"""Read a book's pages and description from METS."""

import posixpath
from urllib.parse import unquote

from storage.books import Page
from storage.locations import is_web
from storage.sources.files import Listing
from storage.sources.images import IMAGE_SUFFIXES
from storage.sources.markup import Element, text_of

_BEST_GROUPS = ("master", "max", "ocr-d-img", "original", "image", "presentation", "default")
_SMALL_GROUPS = ("thumb", "min")
_HREF = "{http://www.w3.org/1999/xlink}href"
_FIELDS = {
    "title": "titleInfo/title",
    "year": "originInfo/dateIssued",
    "language": "languageTerm",
    "shelf_mark": "shelfLocator",
}
_MARC_FIELDS = {"title": "245", "author": "100"}


def is_mets(name: str) -> bool:
    name = posixpath.basename(name).lower()
    return name == "mets.xml" or name.endswith((".mets.xml", "_mets.xml", "-mets.xml"))


def mets_pages(root: Element, name: str, listing: Listing, remote: bool) -> tuple[list[Page], set[str]]:
    """Return each page's best image, and all the files that the METS names. Only names in `listing` are read."""
    files = {}
    for entry in root.iterfind(".//{*}fileGrp/{*}file"):
        href = next((place.get(_HREF) for place in entry.iterfind("{*}FLocat")), None) or ""
        if entry.get("MIMETYPE", "").startswith("image/") or href.lower().endswith(IMAGE_SUFFIXES):
            files[entry.get("ID")] = (
                _rank(entry.getparent().get("USE", "").lower()),
                _page(href, name, listing, remote),
            )
    maps = sorted(root.iterfind("{*}structMap"), key=lambda entry: entry.get("TYPE", "").lower() != "physical")
    pages = []
    for division in sorted((d for m in maps[:1] for d in m.iterfind(".//{*}div")), key=_order):
        pointers = (node for pointer in division.iterfind("{*}fptr") for node in pointer.iter())
        choices = [files[node.get("FILEID")] for node in pointers if node.get("FILEID") in files]
        if choices:
            pages.append(
                min(
                    choices,
                    key=lambda choice: (
                        choice[0] > len(_BEST_GROUPS),
                        bool(choice[1].error),
                        is_web(choice[1].file),
                        choice[0],
                    ),
                )[1]
            )
    return pages, {page.file for _, page in files.values()}


def mets_metadata(root: Element) -> dict[str, str]:
    record = root.find(".//{*}mods")
    if record is None:
        return {
            field: text.strip(" /,.:")
            for field, tag in _MARC_FIELDS.items()
            if (text := text_of(root, f"datafield[@tag='{tag}']/subfield"))
        }
    names = sorted(record.iterfind("{*}name"), key=lambda name: text_of(name, "roleTerm") not in ("aut", "author"))
    authors = [
        text_of(name, "displayForm") or ", ".join(part.text or "" for part in name.iterfind("{*}namePart"))
        for name in names
    ]
    fields = {field: text_of(record, path) for field, path in _FIELDS.items()} | {"author": "".join(authors[:1])}
    return {field: value for field, value in fields.items() if value}


def _page(href: str, name: str, listing: Listing, remote: bool) -> Page:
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


def _order(division: Element) -> int:
    return int(order) if (order := division.get("ORDER", "")).isdecimal() else 0
