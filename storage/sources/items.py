"""Sort a source's files into items, each of which holds a book or a few. This reads no page."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto

import regex

from bovw.errors import UnreadableError
from storage.books import digest
from storage.locations import is_web
from storage.sources import internet_archive, markup
from storage.sources.djvu import DJVU_SUFFIXES, indirect_parts
from storage.sources.faults import decoding
from storage.sources.files import Files, Listing, open_source
from storage.sources.images import IMAGE_SUFFIXES
from storage.sources.mets import is_mets, mets_archive, mets_pages

ARCHIVE_SUFFIXES = (".zip", ".cbz")
BOOK_FILE_SUFFIXES = (*ARCHIVE_SUFFIXES, *DJVU_SUFFIXES, ".pdf", ".tif", ".tiff")
_SIDECAR = regex.compile(r"(?i)\.(xml|alto|hocr|x?html?|txt|md|json|csv|tsv|toml|ya?ml|mrc|xmp|md5|sha\d+|log)$")
_BOOK_NOT_READ = regex.compile(r"(?i)\.(cbr|rar|7z|tar|tgz|epub|jxl|jb2|dng|cr[23]|nef|arw|psd)$|(^|/)manifest\.json$")
_DIGITAL_LIBRARY_OF_INDIA = ("ptiff", "otiff")
_MOST_DJVU_INDEX_BYTES = 300_000


class Kind(Enum):
    IMAGES = auto()
    DOCUMENT = auto()
    INDIRECT_DJVU = auto()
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
    sidecars: tuple[str, ...] = ()
    """Text and metadata that lie among its pages."""

    @property
    def version(self) -> str:
        return version_of(self.files)

    @property
    def changed(self) -> float:
        return max((stamp.changed for stamp in self.files.values()), default=0)


def version_of(files: Listing) -> str:
    """Names, sizes and marks, then after `~` the times of last change, which a copy with the same mark can't fake."""
    stamps = sorted(files.items())
    marks, times = [(name, stamp.size, stamp.mark) for name, stamp in stamps], [stamp.changed for _, stamp in stamps]
    return f"{digest(marks)}~{digest(times)[:12]}" if any(times) else digest(marks)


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
        return [Item(Kind.MANIFEST, ".", _those([name], listing), remote=True)]
    if name.lower().endswith(DJVU_SUFFIXES) and (indirect := _indirect_djvu(files, name, listing)):
        return [indirect]
    items = list(sort_files(files, _those([name, *internet_archive.scandata_names(name)], listing), known))
    return items or [Item(Kind.NOT_READ, name, {})]


def sort_files(files: Files, listing: Listing, known: Container[str] = ()) -> Iterator[Item]:
    described = list(_described_items(files, listing))
    yield from described
    claimed = {name for item in described for name in item.files} | internet_archive.derivatives(listing)
    folders, others = defaultdict[str, Listing](dict), defaultdict[str, list[str]](list)
    for name, stamp in listing.items():
        lower = name.lower()
        if name in claimed:
            continue
        if name.endswith("/"):
            yield Item(Kind.LOCKED, name[:-1], {name: stamp})
        elif lower.endswith(ARCHIVE_SUFFIXES):
            yield Item(Kind.ARCHIVE, name, _those([name, *internet_archive.scandata_names(name)], listing))
        elif lower.endswith((".pdf", *DJVU_SUFFIXES)) or (name in known and lower.endswith(IMAGE_SUFFIXES)):
            yield Item(Kind.DOCUMENT, name, {name: stamp})
        elif lower.endswith(IMAGE_SUFFIXES):
            folders[_book_folder(name)][name] = stamp
        elif _BOOK_NOT_READ.search(name):
            yield Item(Kind.NOT_READ, name, {})
        else:
            others[_book_folder(name)].append(name)
    taken = {_book_folder(name) for item in described for name in item.files if is_mets(name)}
    for folder, images in folders.items():
        path = posixpath.join(folder, "*").removeprefix("./") if folder in taken else folder
        yield Item(Kind.IMAGES, path, _one_form(images), sidecars=tuple(filter(_SIDECAR.search, others[folder])))
    with_pages = {_book_folder(name) for name in listing if name.lower().endswith(IMAGE_SUFFIXES)} if others else set()
    for folder in sorted(others.keys() & with_pages):
        yield from (Item(Kind.NOT_READ, name, {}) for name in others[folder] if not _SIDECAR.search(name))


def _described_items(files: Files, listing: Listing) -> Iterator[Item]:
    """Yield the items whose main file names the others."""
    beside = Counter(map(posixpath.dirname, filter(is_mets, listing)))
    for name in filter(is_mets, listing):
        if item := _mets_item(files, name, listing, remote=False, alone=beside[posixpath.dirname(name)] == 1):
            yield item
    small = [
        n for n, stamp in listing.items() if stamp.size < _MOST_DJVU_INDEX_BYTES and n.lower().endswith(DJVU_SUFFIXES)
    ]
    claimed: set[str] = set()
    for name in sorted(small, key=lambda name: listing[name].size):  # an index is mostly smaller than its pages
        if name not in claimed and (item := _indirect_djvu(files, name, listing)):
            claimed |= item.files.keys()
            yield item


def _those(names: Iterable[str], listing: Listing) -> Listing:
    return {name: listing[name] for name in names if name in listing}


def _book_folder(name: str) -> str:
    folder = posixpath.dirname(name)
    in_two_forms = posixpath.basename(folder).lower() in _DIGITAL_LIBRARY_OF_INDIA
    return (posixpath.dirname(folder) if in_two_forms else folder) or "."


def _one_form(images: Listing) -> Listing:
    """PTIFF holds cleaned copies of the pages in OTIFF. Of each page, take the cleaned one if it is there."""
    forms = {name: posixpath.basename(posixpath.dirname(name)).lower() for name in images}
    cleaned = {posixpath.basename(name).lower() for name, form in forms.items() if form == "ptiff"}
    return {
        n: stamp for n, stamp in images.items() if forms[n] != "otiff" or posixpath.basename(n).lower() not in cleaned
    }


def _indirect_djvu(files: Files, name: str, listing: Listing) -> Item | None:
    with suppress(UnreadableError), decoding(), files.open(name) as file:
        if parts := [posixpath.join(posixpath.dirname(name), part) for part in indirect_parts(file)[1]]:
            return Item(Kind.INDIRECT_DJVU, name, _those([name, *parts], listing))
    return None


def _mets_item(files: Files, name: str, listing: Listing, remote: bool, alone: bool) -> Item | None:
    """Return None where the METS names no page that can be had, so that the files beside it count as they are."""
    try:
        with decoding(), files.open(name) as file:
            root = markup.parse(markup.read_limited(file))
            pages, named = mets_pages(root, name, listing, remote)
    except UnreadableError:
        return Item(Kind.METS, name, _those([name], listing), remote)
    item = Item(Kind.METS, posixpath.dirname(name) or "." if alone else name, _those([name, *sorted(named)], listing))
    if not all(page.error for page in pages):
        return replace(item, remote=remote)
    if archive := mets_archive(root, name, listing):
        return Item(Kind.ARCHIVE, archive, _those([archive, name], listing))
    return replace(item, remote=True) if remote and pages else None
