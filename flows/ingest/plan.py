"""Decide what an ingest has to do: which books are new, changed or moved, and which must wait."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from bovw.errors import SourceError
from flows.cluster.jobs import BookJob, PageJob, page_job, stored_book
from flows.ingest.checksums import checksums_of
from flows.ingest.identifying import Identified, Identifier
from flows.ingest.listing import Listed, Lister, Source, passed_over
from flows.runs.reports import SourceFailure
from storage.annotations.boxes import GivenBoxes, SourcePage
from storage.annotations.layouts import Layout
from storage.annotations.metadata import BookRow
from storage.books import Book, Key, digest, order_of, page_key
from storage.index.catalogue import Catalogue
from storage.index.describing import Names, Place, Role, places_in
from storage.index.fingerprints import content_of, sizes_of
from storage.index.register import Copy
from storage.sources.checksums import exists, format_1_version
from storage.sources.items import Item

_NAMED_SIDECARS = 3


@dataclass
class Plan:
    sources: dict[str, str] = field(default_factory=dict)
    failed_sources: list[SourceFailure] = field(default_factory=list)
    jobs: list[BookJob] = field(default_factory=list)
    found: list[Book] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    copies: list[Copy] = field(default_factory=list)
    """All that the listed sources hold."""
    unchanged: int = 0
    waiting: list[Key] = field(default_factory=list)
    held_back: list[Key] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def pages(self) -> list[PageJob]:
        return [page for job in self.jobs for page in job.pages]

    def places(self) -> list[Place]:
        """Return the names that the table may give to books which the index doesn't have under them yet."""
        books = [*self.found, *(job.book for job in self.jobs)]
        return [
            *(Place(book.id, book.key) for book in books),
            *(Place(copy.book, copy.key, Role.COPY) for copy in self.copies),
            *(Place("", key) for key in (*self.waiting, *self.held_back)),
        ]


class Planner:
    def __init__(self, lister: Lister, catalogue: Catalogue, boxes: GivenBoxes | None) -> None:
        self._lister, self._settings, self._catalogue, self._boxes = lister, lister.settings, catalogue, boxes
        self._plan, self._layouts = Plan(), dict[SourcePage, Layout]()
        self._in_place = set[Key]()
        self._copies = {copy.key: copy for copy in catalogue.live_copies()}
        self._versions = defaultdict[Key, set[str]](set)
        """The versions that need no reading."""
        for entry in catalogue.snapshot.withdrawn:
            self._versions[entry.key].add(entry.version)
        for book in (entry.book for entry in [*catalogue.books, *map(catalogue.aside, catalogue.snapshot.held)]):
            if not book.retry and not (self._settings.retry_failed and book.failed):
                self._versions[book.key].add(book.version)

    def plan(self, listed: Listed, table: list[BookRow]) -> Plan:
        plan = self._plan = Plan(failed_sources=listed.failed, notes=listed.notes)
        opened = [pair for source in listed.sources for pair in self._open(source)]
        if self._boxes:
            self._layouts, strays = self._boxes.match([*(book for _, book in opened), *self._out_of_reach()])
            plan.notes += [f"the boxes for {stray} fit no page" for stray in dict.fromkeys(strays)]
        changed = []
        for item, book in sorted(opened, key=lambda pair: order_of(*pair[1].key)):
            book = self._as_told(book)
            plan.notes += map(passed_over, book.passed_over)
            if not self._is_unchanged(book.key, book.version) and not self._waits(item, book.key):
                plan.notes += _sidecar_note(item, book)
                changed.append(book)
        if changed:
            self._take(self._identify(changed))
        self._hold_back_for(table)
        return plan

    def _open(self, source: Source) -> list[tuple[Item, Book]]:
        """With boxes every book is opened, even one that waits, so that none of its boxes go to a namesake."""
        wanted, is_told = [], self._boxes or self._settings.detect
        for item in source.items:
            key = source.name, item.path
            if is_told or not item.files or not (self._is_unchanged(key, item.version) or self._waits(item, key)):
                wanted.append(item)
        if not is_told:
            wanted = [item for item in wanted if not self._is_known_copy((source.name, item.path), item.version)]
        try:
            books = self._lister.books_in(source, wanted)
        except SourceError as error:
            self._plan.failed_sources.append(SourceFailure(source.name, source.location, str(error)))
            return []
        self._plan.sources[source.name] = source.location
        return books

    def _is_unchanged(self, key: Key, version: str) -> bool:
        """A run without `--boxes` or `--detect` leaves be what an earlier run was told."""
        known = self._versions.get(key, set())
        if not any(version in (other, other.partition("+")[0]) or _is_format_1_of(other, version) for other in known):
            return False
        self._in_place.add(key)
        self._plan.unchanged += bool(self._catalogue.at(key))
        return True

    def _waits(self, item: Item, key: Key) -> bool:
        if not 0 <= time.time() - item.changed < 60 * self._settings.settle_minutes:
            return False
        self._in_place.add(key)
        self._plan.waiting.append(key)
        self._plan.copies += [self._copies[key]] if key in self._copies else []
        return True

    def _is_known_copy(self, key: Key, version: str) -> bool:
        """A copy is looked at again unless its book is in place, as it may be all that is left."""
        copy = self._copies.get(key)
        if (
            not copy
            or copy.version.partition("+")[0] != version
            or self._catalogue.key_of(copy.book) not in self._in_place
        ):
            return False
        self._plan.copies.append(copy)
        return True

    def _out_of_reach(self) -> Iterator[Book]:
        failed = {failure.name for failure in self._plan.failed_sources}
        for entry in (entry for entry in self._catalogue.books if entry.book.source in failed):
            yield Book(entry.book.path, "", tuple(self._catalogue.pages_of(entry)), source=entry.book.source)

    def _given(self, book: Book) -> list[Layout | None]:
        layouts = self._layouts
        return [layouts.get((book.source, page_key(page.file, page.part))) if layouts else None for page in book.pages]

    def _as_told(self, book: Book) -> Book:
        """What the run was told of a book is part of its version."""
        given, detect = self._given(book), self._settings.detect
        if not (any(given) or detect):
            return book
        told = digest([detect, *(entry and (entry.boxes.tolist(), entry.size) for entry in given)])
        return replace(book, version=f"{book.version}+{told}")

    def _identify(self, books: list[Book]) -> Identified:
        """Only books whose files have the sizes of another's need their checksums taken first."""
        sizes = {book.key: sizes_of(book.pages) for book in books if not all(page.error for page in book.pages)}
        counts = Counter(sizes.values())
        alike = self._catalogue.fingerprints.known_sizes(set(counts)) | {one for one in counts if counts[one] > 1}
        contents = {b.key: self._copies[b.key].content for b in books if self._is_plain_copy(b)}
        wanted = {book.key for book in books if sizes.get(book.key) in alike} - contents.keys()
        pages = [(self._plan.sources[book.source], page) for book in books if book.key in wanted for page in book.pages]
        summed = checksums_of(self._lister.workers, self._lister.target.run, pages, self._settings.page_seconds)
        for number, book in enumerate(books):
            if book.key in wanted:
                location = self._plan.sources[book.source]
                books[number] = book = replace(book, pages=tuple(summed(location, page) for page in book.pages))
                if all(page.checksum or page.error for page in book.pages):
                    contents[book.key] = content_of(book.pages)
        return Identifier(self._catalogue, self._is_in_place).identify(books, contents)

    def _is_plain_copy(self, book: Book) -> bool:
        copy = self._copies.get(book.key)
        return copy is not None and copy.version == book.version and self._is_in_place(copy.book)

    def _is_in_place(self, book: str) -> bool:
        catalogue, key = self._catalogue, self._catalogue.key_of(book)
        if key[0] in self._plan.sources:
            return key in self._in_place
        if book not in catalogue.by_id:
            return True
        return self._lister.call(
            exists, catalogue.snapshot.sources[key[0]], catalogue.pages_of(catalogue.by_id[book])[0]
        )

    def _take(self, identified: Identified) -> None:
        plan = self._plan
        plan.found, plan.replaced = identified.found, identified.replaced
        plan.copies += identified.copies
        again = [book for book in identified.found if self._needs_reading(book)]
        plan.unchanged += sum(book.id in self._catalogue.by_id for book in identified.found) - len(again)
        plan.jobs = [self._job(book) for book in sorted([*identified.to_read, *again], key=lambda b: order_of(*b.key))]

    def _needs_reading(self, book: Book) -> bool:
        if not (entry := self._catalogue.by_id.get(book.id)):
            return False
        is_told_anew = book.version.partition("+")[2] not in ("", entry.book.version.partition("+")[2])
        return is_told_anew or entry.book.retry or bool(self._settings.retry_failed and entry.book.failed)

    def _job(self, book: Book) -> BookJob:
        """A changed book keeps what earlier runs were told of it."""
        catalogue, given, earlier = self._catalogue, self._given(book), None
        detect = self._settings.detect
        if (entry := catalogue.by_id.get(book.id)) and "+" in entry.book.version:
            earlier, detect = stored_book(catalogue, entry), detect or catalogue.pages_of(entry)[0].photograph
            book = book if "+" in book.version else replace(book, version=f"{book.version}+kept")
        location, pages = self._plan.sources[book.source], []
        for page, boxes in zip(book.pages, given, strict=True):
            job = page_job(self._lister.target, book, location, replace(page, photograph=detect), boxes)
            pages.append(replace(job, earlier=earlier))
        return BookJob(replace(book, pages=()), tuple(pages))

    def _hold_back_for(self, table: list[BookRow]) -> None:
        """A restricting row that matches nothing may be meant for any of the new books."""
        plan, catalogue = self._plan, self._catalogue
        new = {job.book.id: job.book.key for job in plan.jobs if job.book.id not in catalogue.by_id}
        if not (new and (rows := [row for row in table if row.restricts])):
            return
        names = Names([*places_in(catalogue), *plan.places()], catalogue.snapshot.sources | plan.sources)
        if strays := [row for row in rows if not names.all_for(row)]:
            plan.held_back = [*new.values(), *(copy.key for copy in plan.copies if copy.book in new)]
            plan.jobs = [job for job in plan.jobs if job.book.id not in new]
            plan.copies = [copy for copy in plan.copies if copy.book not in new]
            why = "; ".join(f"{row.place} restricts {row.book!r}" for row in strays[:10])
            plan.notes.append(
                f"new books are held back until every restricting row matches a book: {why}, which none is named"
            )


def _is_format_1_of(known: str, version: str) -> bool:
    """A dry run comes before the migration, and so may meet versions with no times of change."""
    return "~" not in known and known.partition("+")[0] == format_1_version(version) and "+" not in version


def _sidecar_note(item: Item, book: Book) -> list[str]:
    if not item.sidecars or book.path != item.path:
        return []
    named, rest = ", ".join(item.sidecars[:_NAMED_SIDECARS]), len(item.sidecars) - _NAMED_SIDECARS
    return [f"passed over {named}{f' and {rest:,} more' * (rest > 0)}: text or metadata, and not pages"]
