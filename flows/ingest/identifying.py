"""Tell, by their content, which of the books that have turned up are new, which have moved, and which are copies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from storage.books import Book, Key, digest, first_id
from storage.index.catalogue import Catalogue
from storage.index.register import Copy


@dataclass
class Identified:
    """Every book here has its id."""

    to_read: list[Book] = field(default_factory=list)
    found: list[Book] = field(default_factory=list)
    """Books of the index with their content unchanged, at a new place or with new times."""
    copies: list[Copy] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    """The ids of books whose place a moved book or a copy has taken."""


class Identifier:
    def __init__(self, catalogue: Catalogue, is_in_place: Callable[[str], bool]) -> None:
        """`is_in_place` says whether a book of the index still lies, unchanged, where it was."""
        self._catalogue, self._is_in_place = catalogue, is_in_place
        self._places = {entry.id: entry.key for entry in catalogue.snapshot.withdrawn}
        self._places |= {book: entry.book.key for book, entry in catalogue.by_id.items()}
        self._holders = {key: book for book, key in self._places.items()}
        self._claimed: dict[str, Key] = {}

    def identify(self, books: Sequence[Book], contents: Mapping[Key, str]) -> Identified:
        """`contents` has the digest of each book that may be known, or be like another of these."""
        known, result = self._catalogue.fingerprints.books_with(set(contents.values())), Identified()
        owners = {book.key: self._owner(book, contents[book.key], known) for book in books if book.key in contents}
        indexed = {key: owner for key, owner in owners.items() if owner in self._places}
        self._claimed = {owner: key for key, owner in indexed.items() if self._places[owner] == key}
        copies = {copy.key for copy in self._catalogue.register.copies}
        for key, owner in sorted(indexed.items(), key=lambda entry: entry[0] in copies):  # a copy stays one if it can
            if owner not in self._claimed and not self._is_in_place(owner):
                self._claimed[owner] = key
        firsts: dict[str, str] = {}
        for book in books:
            content = contents.get(book.key, "")
            original, holder = indexed.get(book.key) or firsts.get(content), self._holder_that_stays(book.key)
            live = self._catalogue.by_id.get(holder) if holder != original else None
            if original and not (live and len(book.pages) < live.book.readable):
                result.replaced += [live.book.id] if live else []
                if self._claimed.get(original) == book.key:
                    result.found.append(replace(book, id=original))
                else:
                    result.copies.append(Copy(*book.key, book.version, original, content))
                continue
            own = holder or self._free_id(book.key, owners.get(book.key))
            self._claimed[own] = book.key
            if content:
                firsts[content] = own
            if live or not holder:  # whatever lies at a removed book's place stays out
                result.to_read.append(replace(book, id=own))
        return result

    def _owner(self, book: Book, content: str, known: dict[str, list[str]]) -> str:
        """A live book counts only with the content that it has now. Others count with any that they had."""
        live = self._catalogue.by_id
        owners = [owner for owner in known[content] if owner not in live or live[owner].book.content == content]
        return max(
            owners, key=lambda one: (self._places.get(one) == book.key, one in live, one in self._places), default=""
        )

    def _holder_that_stays(self, key: Key) -> str:
        holder = self._holders.get(key, "")
        return holder if self._claimed.get(holder, key) == key else ""

    def _free_id(self, key: Key, earlier: str | None) -> str:
        """A book that the index once had gets its id back, and so its metadata and access."""
        if earlier and earlier not in self._places and earlier not in self._claimed:
            return earlier
        candidates = (digest([key, number])[:16] if number else first_id(key) for number in count())
        taken = self._places, self._claimed, self._catalogue.register.names
        return next(one for one in candidates if not any(one in books for books in taken))
