"""List the books and pages within an item."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from bovw.errors import PassingError, UnreadableError
from storage.books import Book, Page, digest, natural
from storage.locations import is_web
from storage.sources import djvu, internet_archive, markup
from storage.sources.archives import ZipFiles
from storage.sources.faults import decoding
from storage.sources.files import Files, open_source
from storage.sources.iiif import read_manifest
from storage.sources.items import Item, Kind, sort_files, version_of
from storage.sources.limits import MOST_PAGES_IN_A_FILE, MOST_TEXT_BYTES
from storage.sources.mets import is_mets, mets_pages
from storage.sources.mods import mets_metadata
from storage.sources.tiff import TIFF_SUFFIXES, page_frames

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
    page = Page(next(iter(item.files), item.path), error=str(error))
    return Book(item.path, item.version, (page,), retry=isinstance(error, PassingError))


def _books(files: Files, item: Item, depth: int) -> list[Book]:
    try:
        with decoding():
            return [_stamped(book, item) for book in _open(files, item, depth)]
    except UnreadableError as error:
        return [failed_book(item, error)]


def _stamped(book: Book, item: Item) -> Book:
    """A page in an archive has its member's size, and the archive's stamp."""
    stamps = (item.files.get(page.file) for page in book.pages)
    pages = (
        replace(page, size=page.size or stamp.size, stamp=str(stamp)) if stamp else page
        for page, stamp in zip(book.pages, stamps, strict=True)
    )
    return replace(book, pages=tuple(pages))


def _open(files: Files, item: Item, depth: int) -> Iterator[Book]:
    name = next(iter(item.files), "")
    if item.kind is Kind.LOCKED:
        raise PassingError("the folder can't be listed")
    if item.kind is Kind.IMAGES:
        yield from _image_books(files, item)
    elif item.kind is Kind.DOCUMENT:
        yield Book(item.path, item.version, _document_pages(files, name))
    elif item.kind is Kind.INDIRECT_DJVU:
        with files.open(name) as file:
            parts = [posixpath.join(posixpath.dirname(name), part) for part in djvu.indirect_parts(file)[0]]
        missing = "the DjVu index names it, but it is missing"
        yield Book(
            item.path, item.version, tuple(Page(part, error=missing * (part not in item.files)) for part in parts)
        )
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
        pages: tuple[Page, ...] = (Page(name),)
        if name.lower().endswith(TIFF_SUFFIXES):
            pages = _tiff_pages(files, name)
        if len(pages) > 1:
            yield Book(name, version_of({name: item.files[name]}), pages)
        else:
            singles[name] = replace(pages[0], part=0)
    if singles:
        version, retry = (
            version_of({name: item.files[name] for name in singles}),
            any(p.error for p in singles.values()),
        )
        yield Book(item.path, version, tuple(singles.values()), retry=retry)


def _tiff_pages(files: Files, name: str) -> tuple[Page, ...]:
    """A damaged file will say so when it is read. One that can't be opened just now must not pass for one page."""
    try:
        with decoding():
            return _document_pages(files, name)
    except PassingError as error:
        return (Page(name, error=str(error)),)
    except UnreadableError:
        return (Page(name),)


def _document_pages(files: Files, name: str) -> tuple[Page, ...]:
    with files.open(name) as file:
        if name.lower().endswith(".pdf"):
            from storage.sources import pdf

            frames: range | list[int] = range(1, pdf.count_pages(file) + 1)
        else:
            frames = (
                range(1, djvu.count_pages(file) + 1) if name.lower().endswith(djvu.DJVU_SUFFIXES) else page_frames(file)
            )
    if not 0 < len(frames) <= MOST_PAGES_IN_A_FILE:
        raise UnreadableError(f"it has {len(frames):,} pages, and the limit is from 1 to {MOST_PAGES_IN_A_FILE:,}")
    return tuple(Page(name, part, frame=frame) for part, frame in enumerate(frames, 1))


def _archive_books(files: Files, item: Item, depth: int) -> Iterator[Book]:
    if depth == _MOST_NESTING:
        raise UnreadableError(f"archives are nested over the limit of {_MOST_NESTING} deep")
    name, *described_in = item.files
    with files.open(name) as file:
        archive = ZipFiles(file)
        items = list(sort_files(archive, archive.listing()))
        books = [book for inner in items for book in _books(archive, inner, depth + 1)]
    if not books:
        raise UnreadableError("the archive holds no page images or books")
    if described_in:
        books = _as_described(books, files, described_in[0])
    passed_over, parts = tuple(f"{name}/{inner.path}" for inner in items if inner.kind is Kind.NOT_READ), count(1)
    for book in sorted((book for book in books if book.pages), key=lambda book: natural(book.path)):
        pages = tuple(
            replace(page, file=name, part=next(parts), member=f"{page.file}/{page.member}".rstrip("/"))
            for page in book.pages
        )
        if len(books) == 1:
            path, version = item.path, item.version
        else:
            path, version = posixpath.normpath(f"{item.path}/{book.path}"), digest([book.version, pages[0].part])
        yield replace(book, path=path, version=version, pages=pages, passed_over=(*book.passed_over, *passed_over))
        passed_over = ()


def _as_described(books: list[Book], files: Files, description: str) -> list[Book]:
    """Apply what the METS or the scandata beside an archive says of the pages in it."""
    members = [page for book in books for page in book.pages]
    if not is_mets(description):
        wanted = internet_archive.wanted_leaves(files, description, (page.file for page in members))
        return [replace(book, pages=tuple(page for page in book.pages if page.file in wanted)) for book in books]
    with files.open(description) as file:
        root = markup.parse(markup.read_limited(file))
    by_name = {posixpath.basename(page.file): page for page in members}
    pages = tuple(by_name.get(page.file, page) for page in mets_pages(root, "", by_name, remote=False)[0])
    return [replace(books[0], pages=pages or tuple(members), metadata=mets_metadata(root))]
