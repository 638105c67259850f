"""Find the books in a source. Each folder that holds page images is a book."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from natsort import natsort_keygen, ns

from bovw.errors import BadCallError
from storage.scans import IMAGE_SUFFIXES, count_pages

natural = natsort_keygen(alg=ns.IGNORECASE | ns.PATH)


@dataclass(frozen=True)
class Page:
    """`file` is relative to the source. `part` counts from 1 within a file of several pages, and is else 0."""

    file: str
    part: int = 0


@dataclass(frozen=True)
class Book:
    """Known by its source's name and its path there. `version` changes when its files do."""

    source: str
    path: str
    version: str
    files: tuple[str, ...]


def order_of(source: str, path: str) -> tuple[object, ...]:
    """Return the key that puts books in the library's one order."""
    return (source, natural(path), path)


def find_books(source: str, location: str) -> list[Book]:
    root = Path(location)
    if not root.is_dir():
        raise BadCallError(f"{location} is not a folder" if root.exists() else f"there is no folder {location}")
    books = []
    for folder, files in _walk(root, set()):
        names = sorted((file.relative_to(root).as_posix() for file in files), key=natural)
        stamps = [(name, _stamp(root / name)) for name in names]
        books.append(Book(source, folder.relative_to(root).as_posix(), digest(stamps), tuple(names)))
    return books


def list_pages(book: Book, location: str) -> list[Page]:
    pages = []
    for file in book.files:
        count = count_pages(Path(location) / file)
        pages += [Page(file, part) for part in range(1, count + 1)] if count > 1 else [Page(file)]
    return pages


def digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]


def _stamp(file: Path) -> tuple[int, int] | None:
    return (file.stat().st_size, file.stat().st_mtime_ns) if os.access(file, os.R_OK) else None


def _walk(folder: Path, seen: set[Path]) -> Iterator[tuple[Path, list[Path]]]:
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    if files := [path for path in entries if path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir()]:
        yield folder, files
    for path in entries:
        if path.is_dir():
            yield from _walk(path, seen)
