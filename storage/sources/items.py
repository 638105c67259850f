"""Sort a source's files into items, each of which holds a book or a few. This reads no page."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from enum import Enum, auto

import regex

from bovw.errors import UnreadableError
from storage.books import digest
from storage.locations import is_web
from storage.sources import markup
from storage.sources.files import Files, Listing, decoding, open_source
from storage.sources.images import IMAGE_SUFFIXES
from storage.sources.mets import is_mets, mets_pages

ARCHIVE_SUFFIXES, DJVU_SUFFIXES = (".zip", ".cbz"), (".djvu", ".djv")
_NOT_READ = regex.compile(r"(?i)\.(cbr|rar|7z|tar|tgz|epub|heic|avif|jxl|jb2|dng|cr2|nef)$|(^|/)manifest\.json$")
_DIGITAL_LIBRARY_OF_INDIA = ("ptiff", "otiff")


class Kind(Enum):
    IMAGES = auto()
    DOCUMENT = auto()
    ARCHIVE = auto()
    METS = auto()
    MANIFEST = auto()
    LOCKED = auto()
    NOT_READ = auto()


@dataclass(frozen=True)
class Item:
    """The first of `files` is the main one. `remote` allows it to name pages on the web."""

    kind: Kind
    path: str
    files: Listing
    remote: bool = False

    @property
    def version(self) -> str:
        return version_of(self.files)

    @property
    def changed(self) -> float:
        return max((stamp.changed for stamp in self.files.values()), default=0)


def version_of(files: Listing) -> str:
    return digest(sorted((name, stamp.size, stamp.mark) for name, stamp in files.items()))


def find_items(location: str, known: Container[str] = ()) -> list[Item]:
    """`known` holds the paths of indexed books: a TIFF among them is a book without being opened."""
    if is_web(location):
        return [Item(Kind.MANIFEST, ".", {}, remote=True)]
    files, name = open_source(location)
    if not name:
        return list(sort_files(files, files.listing(), known))
    if name.lower().endswith(".xml"):
        return [_mets_item(files, name, files.listing(), remote=True, alone=True) or Item(Kind.NOT_READ, name, {})]
    listing = files.listing(deep=False)
    if name.lower().endswith((".json", ".jsonld")):
        return [Item(Kind.MANIFEST, ".", {name: listing[name]}, remote=True)]
    return list(
        sort_files(files, {other: listing[other] for other in (name, *_scandata(name)) if other in listing}, known)
    )


def sort_files(files: Files, listing: Listing, known: Container[str] = ()) -> Iterator[Item]:
    claimed: set[str] = set()
    beside = Counter(map(posixpath.dirname, filter(is_mets, listing)))
    for name in filter(is_mets, listing):
        if item := _mets_item(files, name, listing, remote=False, alone=beside[posixpath.dirname(name)] == 1):
            claimed |= item.files.keys()
            yield item
    archives = {name[:-8] for name in listing if name.lower().endswith("_jp2.zip")}
    folders: dict[str, Listing] = defaultdict(dict)
    for name, stamp in listing.items():
        lower = name.lower()
        if name in claimed or (archives and _is_derived(name, archives)):
            continue
        if name.endswith("/"):
            yield Item(Kind.LOCKED, name[:-1], {name: stamp})
        elif lower.endswith(ARCHIVE_SUFFIXES):
            yield Item(
                Kind.ARCHIVE, name, {other: listing[other] for other in (name, *_scandata(name)) if other in listing}
            )
        elif lower.endswith((".pdf", *DJVU_SUFFIXES)) or (name in known and lower.endswith(IMAGE_SUFFIXES)):
            yield Item(Kind.DOCUMENT, name, {name: stamp})
        elif lower.endswith(IMAGE_SUFFIXES):
            folder = posixpath.dirname(name)
            in_two_forms = posixpath.basename(folder).lower() in _DIGITAL_LIBRARY_OF_INDIA
            folders[(posixpath.dirname(folder) if in_two_forms else folder) or "."][name] = stamp
        elif _NOT_READ.search(name):
            yield Item(Kind.NOT_READ, name, {})
    taken = {posixpath.dirname(name) or "." for name in claimed if is_mets(name)}
    for folder, images in folders.items():
        yield Item(
            Kind.IMAGES,
            posixpath.join(folder, "*").removeprefix("./") if folder in taken else folder,
            _one_form(images),
        )


def _one_form(images: Listing) -> Listing:
    """PTIFF holds cleaned copies of the pages in OTIFF. Of each page, take the cleaned one if it is there."""
    forms = {name: posixpath.basename(posixpath.dirname(name)).lower() for name in images}
    cleaned = {posixpath.basename(name).lower() for name, form in forms.items() if form == "ptiff"}
    return {
        n: stamp for n, stamp in images.items() if forms[n] != "otiff" or posixpath.basename(n).lower() not in cleaned
    }


def _mets_item(files: Files, name: str, listing: Listing, remote: bool, alone: bool) -> Item | None:
    """Return None where the METS names no page that can be had, so that the files beside it count as they are."""
    try:
        with decoding(), files.open(name) as file:
            pages, named = mets_pages(markup.parse(markup.read_limited(file)), name, listing, remote)
    except UnreadableError:
        pages, named = None, set()
    if pages is not None and all(page.error for page in pages) and not (remote and pages):
        return None
    path = posixpath.dirname(name) or "." if alone and pages is not None else name
    return Item(
        Kind.METS, path, {other: listing[other] for other in (name, *sorted(named)) if other in listing}, remote
    )


def _scandata(name: str) -> tuple[str, ...]:
    if not name.lower().endswith("_jp2.zip"):
        return ()
    return f"{name[:-8]}_scandata.xml", posixpath.join(posixpath.dirname(name), "scandata.xml")


def _is_derived(name: str, archives: set[str]) -> bool:
    """The Internet Archive makes these from the same scans as its `_jp2.zip`."""
    found = regex.fullmatch(
        r"(?i)(.*?)(_bw|_text|_orig_jp2|_raw_jp2|_images|_tif|_daisy)?\.(pdf|djvu|epub|gif|zip|tar)", name
    )
    return bool(found and found[1] in archives)
