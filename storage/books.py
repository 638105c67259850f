"""Books and pages as a source holds them."""

import hashlib
import json
from dataclasses import dataclass, field
from unicodedata import normalize

from natsort import natsort_keygen, ns

natural = natsort_keygen(alg=ns.IGNORECASE | ns.PATH)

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


@dataclass(frozen=True)
class Book:
    """Known by its source's name and its path there. `version` changes when its files do."""

    path: str
    version: str
    pages: tuple[Page, ...]
    metadata: dict[str, str] = field(default_factory=dict)
    source: str = ""

    @property
    def name(self) -> str:
        return name_of(self.source, self.path)


def name_of(source: str, path: str) -> str:
    return source if path == "." else path


def order_of(source: str, path: str) -> tuple[object, ...]:
    """Return the key that puts books in the library's one order."""
    return (source, natural(path), path)


def page_key(file: str, part: int = 0) -> tuple[str, int]:
    """Return one name for all the ways to write a page's. A file's only page is also its first."""
    return normalize("NFC", file).replace("\\", "/").removeprefix("./"), max(part, 1)


def bulk(pages: int, words: int) -> float:
    """Return how many pages a book counts for in a shard. Dense ones count for more, as words take the memory."""
    return max(pages, words / _DENSE_PAGE_WORDS)


def digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:24]
