"""List the books and pages within an item."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count

import regex

from bovw.errors import PassingError, UnreadableError
from storage.books import Book, Page, digest, natural
from storage.locations import is_web
from storage.sources import djvu, markup
from storage.sources.files import Files, ZipFiles, decoding, open_source
from storage.sources.iiif import read_manifest
from storage.sources.images import TIFF_SUFFIXES, page_frames
from storage.sources.items import DJVU_SUFFIXES, Item, Kind, sort_files, version_of
from storage.sources.limits import MOST_PAGES_IN_A_FILE, MOST_TEXT_BYTES
from storage.sources.mets import mets_metadata, mets_pages

_MOST_NESTING = 2


def open_item(location: str, item: Item) -> list[Book]:
    if not is_web(location):
        return _books(open_source(location)[0], item, 0)
    from storage.sources.web import fetch

    with decoding():
        content = fetch(location, location, MOST_TEXT_BYTES)
        if content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            root = markup.parse(content)
            pages, metadata = mets_pages(root, "", {}, remote=True)[0], mets_metadata(root)
        else:
            pages, metadata = read_manifest(content)
    if not pages:
        raise UnreadableError("it names no pages")
    return [Book(".", digest([metadata, [(page.file, page.canvas) for page in pages]]), tuple(pages), metadata)]


def failed_book(item: Item, error: UnreadableError) -> Book:
    """A file that can't be opened counts as a book of one failed page."""
    version = "" if isinstance(error, PassingError) else item.version
    return Book(item.path, version, (Page(next(iter(item.files), item.path), error=str(error)),))


def _books(files: Files, item: Item, depth: int) -> list[Book]:
    try:
        with decoding():
            return list(_open(files, item, depth))
    except UnreadableError as error:
        return [failed_book(item, error)]


def _open(files: Files, item: Item, depth: int) -> Iterator[Book]:
    name = next(iter(item.files), "")
    if item.kind is Kind.LOCKED:
        raise PassingError("the folder can't be listed")
    if item.kind is Kind.IMAGES:
        yield from _image_books(files, item)
    elif item.kind is Kind.DOCUMENT:
        yield Book(item.path, item.version, _document_pages(files, name))
    elif item.kind is Kind.ARCHIVE:
        yield from _archive_books(files, item, depth)
    elif item.kind is not Kind.NOT_READ:
        with files.open(name) as file:
            content = markup.read_limited(file)
        if item.kind is Kind.METS:
            root = markup.parse(content)
            pages, metadata = mets_pages(root, name, item.files, item.remote)[0], mets_metadata(root)
        else:
            pages, metadata = read_manifest(content)
        if not pages:
            raise UnreadableError("it names no pages")
        yield Book(item.path, item.version, tuple(pages), metadata)


def _image_books(files: Files, item: Item) -> Iterator[Book]:
    """A folder of images is a book, and so is each TIFF of several pages in it."""
    singles = {}
    for name in sorted(item.files, key=lambda name: (natural(posixpath.basename(name)), name)):
        pages = (Page(name),)
        if name.lower().endswith(TIFF_SUFFIXES):
            with suppress(UnreadableError), decoding():
                pages = _document_pages(files, name)  # type: ignore[assignment]
        if len(pages) > 1:
            yield Book(name, version_of({name: item.files[name]}), pages)
        else:
            singles[name] = Page(name, frame=pages[0].frame)
    if singles:
        yield Book(item.path, version_of({name: item.files[name] for name in singles}), tuple(singles.values()))


def _document_pages(files: Files, name: str) -> tuple[Page, ...]:
    with files.open(name) as file:
        if name.lower().endswith(".pdf"):
            from storage.sources import pdf

            frames: range | list[int] = range(1, pdf.count_pages(file) + 1)
        else:
            frames = range(1, djvu.count_pages(file) + 1) if name.lower().endswith(DJVU_SUFFIXES) else page_frames(file)
    if not 0 < len(frames) <= MOST_PAGES_IN_A_FILE:
        raise UnreadableError(f"it has {len(frames):,} pages, and the limit is from 1 to {MOST_PAGES_IN_A_FILE:,}")
    return tuple(Page(name, part, frame=frame) for part, frame in enumerate(frames, 1))


def _archive_books(files: Files, item: Item, depth: int) -> Iterator[Book]:
    if depth == _MOST_NESTING:
        raise UnreadableError(f"archives are nested over the limit of {_MOST_NESTING} deep")
    name, *scandata = item.files
    with files.open(name) as file:
        archive = ZipFiles(file)
        books = [book for inner in sort_files(archive, archive.listing()) for book in _books(archive, inner, depth + 1)]
    unwanted, parts = _leaves_to_skip(files, scandata[0]) if scandata else set(), count(1)
    for book in sorted(books, key=lambda book: natural(book.path)):
        pages = tuple(
            replace(page, file=name, part=next(parts), member=f"{page.file}/{page.member}".rstrip("/"))
            for page in book.pages
            if _leaf(page.file) not in unwanted
        )
        if len(books) == 1 and pages:
            yield Book(item.path, book.version and item.version, pages, book.metadata)
        elif pages:
            yield replace(
                book,
                path=posixpath.normpath(f"{item.path}/{book.path}"),
                pages=pages,
                version=book.version and digest([book.version, pages[0].part]),
            )


def _leaves_to_skip(files: Files, scandata: str) -> set[int | None]:
    """The Internet Archive's scandata marks colour cards and spoiled shots, which its own reader leaves out."""
    with files.open(scandata) as file:
        leaves = markup.parse(markup.read_limited(file)).iterfind(".//{*}page[@leafNum]")
    return {
        int(leaf.get("leafNum")) for leaf in leaves if markup.text_of(leaf, "addToAccessFormats").lower() == "false"
    }


def _leaf(name: str) -> int | None:
    return int(found[1]) if (found := regex.search(r"(\d+)\.\w+$", name)) else None
