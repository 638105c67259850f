"""Find books by the names that people type."""

from collections import defaultdict
from collections.abc import Iterable

from bovw.errors import BadCallError
from storage.books import Key, loose_name, name_of, normal_name
from storage.index.catalogue import BookEntry, Catalogue


def by_name[Thing](things: Iterable[tuple[Key, Thing]], name: str, source: str | None) -> list[Thing]:
    """Return the things whose place has this name: exactly, or else loosely."""
    things = [(key, thing) for key, thing in things if normal_name(source or key[0]) == normal_name(key[0])]
    for spelling in (normal_name, loose_name):
        if found := [thing for key, thing in things if spelling(name) in (spelling(key[1]), spelling(name_of(*key)))]:
            return found
    return []


class BookNames:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._by_name: dict[str, list[BookEntry]] = defaultdict(list)
        for entry in catalogue.books:
            for name in {loose_name(entry.book.name), loose_name(entry.book.path)}:
                self._by_name[name].append(entry)

    def named(self, book: str, source: str | None = None) -> list[BookEntry]:
        """Return the books with this name or id."""
        if book in self._catalogue.by_id:
            return [self._catalogue.by_id[book]]
        return by_name(((entry.book.key, entry) for entry in self._by_name.get(loose_name(book), ())), book, source)

    def the_book(self, book: str, source: str | None = None) -> BookEntry:
        entries = self.named(book, source)
        if len(entries) > 1:
            sources = " and ".join(f"{entry.book.source} ({entry.book.id})" for entry in entries)
            raise BadCallError(f"{book!r} is in the sources {sources}; name the source, or give the id")
        if entries:
            return entries[0]
        for original in by_name(((copy.key, copy.book) for copy in self._catalogue.live_copies()), book, source):
            raise BadCallError(
                f"{book!r} is a copy of {self._catalogue.name_of(original)!r}, and counts as that book; name that"
            )
        for moved in by_name(
            ((key, one) for one, keys in self._catalogue.register.names.items() for key in keys), book, source
        ):
            if moved in self._catalogue.by_id:
                raise BadCallError(f"{book!r} has moved, and is now {self._catalogue.name_of(moved)!r}")
        raise BadCallError(f"there is no book {book!r} in the index")
