"""Books and pages as a source holds them."""

import hashlib
import json
import posixpath
from dataclasses import dataclass, field
from unicodedata import normalize

from natsort import natsort_keygen, ns

from storage.locations import is_web

natural = natsort_keygen(alg=ns.IGNORECASE | ns.PATH)

type Key = tuple[str, str]
"""Where a book lies: its source's name, and its path there."""
_DENSE_PAGE_WORDS = 350


@dataclass(frozen=True, slots=True)
class Page:
    file: str
    """Relative to the source, or a URL."""
    part: int = 0
    """From 1 within a file of several pages, and else 0."""
    member: str = ""
    """The path within `file`, where that is an archive."""
    frame: int = 1
    """From 1 within the innermost file."""
    canvas: str = ""
    """For a page from a IIIF manifest: its canvas, as `id#xywh=0,0,width,height`."""
    error: str = ""
    """Why it can't be read."""
    photograph: bool = False
    """Whether its text is to be detected, as on signs and stones, and not found as the lines of a page."""
    size: int = 0
    """Of the innermost file, in bytes."""
    stamp: str = ""
    """The size and times of `file`. While they stay the same, so does `checksum`."""
    checksum: str = ""
    """Of the innermost file, or of the address of a page on the web."""

    @property
    def is_remote(self) -> bool:
        return bool(self.canvas) or is_web(self.file)


@dataclass(frozen=True)
class Book:
    """A book as it lies in a source. `version` changes when its files do."""

    path: str
    version: str
    pages: tuple[Page, ...]
    metadata: dict[str, str] = field(default_factory=dict)
    source: str = ""
    id: str = ""
    retry: bool = False
    """Whether it failed in part through no fault of its own, so that the next ingest should read it again."""
    passed_over: tuple[str, ...] = ()
    """Files among its pages, within an archive, that are not read."""

    @property
    def key(self) -> Key:
        return self.source, self.path

    @property
    def name(self) -> str:
        return name_of(self.source, self.path)


def name_of(source: str, path: str) -> str:
    return source if path == "." else path


def order_of(source: str, path: str) -> tuple[object, ...]:
    """Return the key that puts books in the library's one order."""
    return (source, natural(path), path)


def first_id(key: Key) -> str:
    """Return the id of the first book to lie at a place. It keeps that id wherever it moves."""
    return digest(key)[:16]


def normal_name(name: str) -> str:
    """Return one spelling of a path, however a file system or a typist gave it."""
    return posixpath.normpath(normalize("NFC", name).strip().replace("\\", "/")) if name.strip() else ""


def loose_name(name: str) -> str:
    """As `normal_name`, for where nothing has exactly that name. Case and spacing don't count."""
    return normalize("NFC", " ".join(normal_name(name).casefold().split())).lstrip("/")


def page_key(file: str, part: int = 0) -> tuple[str, int]:
    """Return one name for all the ways to write a page's. A file's only page is also its first."""
    return normal_name(file), max(part, 1)


def bulk(pages: int, words: int) -> float:
    """Return how many pages a book counts for in a shard. Dense ones count for more, as words take the memory."""
    return max(pages, words / _DENSE_PAGE_WORDS)


def digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]
