"""Random housekeeping, checked through a running server against a plain model of who may see what."""

import shutil
import sys
import unicodedata
from dataclasses import dataclass
from itertools import count

import httpx
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support import eventually, free_port, printed, running, write_book
from wordspot import Library

LEVELS = (None, "open", "snippets", "hidden")
WORDS = ("tiger", "elephant", "peacock", "buffalo", "leopard", "monkey", "squirrel", "dolphin")
PICK = st.integers(0, 99)
EAGER_SERVER = "from wordspot.server import run; run._REFRESH_SECONDS = 0.02; from wordspot.cli import main; main()"


@dataclass(eq=False)
class Book:
    words: set
    """One on each page."""
    paths: list
    id: str = ""
    access: str | None = None
    state: str = "live"


def stricter(*levels):
    return max(levels, key=LEVELS.index)


class Housekeeping(RuleBasedStateMachine):
    def __init__(self, folder, cluster, client):
        super().__init__()
        self.scans, self.table, self.cluster, self.client = folder / "scans", folder / "books.csv", cluster, client
        for old in (self.scans, folder / "index"):
            shutil.rmtree(old, ignore_errors=True)
        self.library, self.books, self.past, self.names = Library(folder / "index"), [], {}, count()

    def new_path(self):
        number = next(self.names)
        return self.scans / unicodedata.normalize("NFD", ("Café {}", "deep/vol{}", "Book{}")[number % 3].format(number))

    def pick(self, number, *states):
        books = [book for book in self.books if book.state in states or not states]
        return books[number % len(books)] if books else None

    def sharing(self, book):
        return [other for other in self.books if other is not book and other.words & book.words]

    def pass_on(self, book, level):
        for other in self.sharing(book):
            if other.access != "open" and level != "open":
                other.access = stricter(other.access, level)

    def night(self):
        assert self.library.ingest(self.scans, cluster=self.cluster).causes() == []

    def add(self, original, word):
        path = self.new_path()
        if original and original.paths[0].is_file():
            shutil.unpack_archive(original.paths[0], path)
        elif original:
            shutil.copytree(original.paths[0], path)
        path.mkdir(parents=True, exist_ok=True)
        printed(word, WORDS.index(word))[0].save(path / f"{word}.png")
        self.books.append(book := Book({word} | (original.words if original else set()), [path]))
        others = self.sharing(book)
        book.access = stricter(None, *(other.access for other in others if other.access != "open"))
        book.state = max(("live", *(other.state for other in others)), key=("live", "removed", "purged").index)
        self.pass_on(book, "hidden" if book.state == "purged" else book.access)
        self.night()
        catalogue, key = self.library.view.catalogue, ("scans", str(path.relative_to(self.scans)))
        book.id = next(one for one in (*catalogue.by_id, *catalogue.withdrawn) if catalogue.key_of(one) == key)

    @initialize()
    def begin(self):
        for word in WORDS[:2]:
            self.add(None, word)

    @precondition(lambda self: len(self.books) < len(WORDS))
    @rule(number=PICK)
    def copy_with_a_page_added(self, number):
        self.add(self.pick(number), WORDS[len(self.books)])

    @rule(number=PICK, how=st.sampled_from(["rename", "copy", "zip"]))
    def move_or_copy(self, number, how):
        book, new = self.pick(number), self.new_path()
        old = book.paths[0]
        new.parent.mkdir(exist_ok=True)
        if old.is_file():
            new = shutil.copy(old, new.with_suffix(".zip"))
        else:
            new = new.parent / shutil.make_archive(new, "zip", old) if how == "zip" else shutil.copytree(old, new)
        book.paths = [*book.paths, new] if how == "copy" else [new, *book.paths[1:]]
        if how != "copy":
            old.unlink() if old.is_file() else shutil.rmtree(old)
        self.night()

    @rule(number=PICK, level=st.sampled_from(LEVELS), spelling=st.sampled_from([str, str.upper]), nightly=st.booleans())
    def give_a_table(self, number, level, spelling, nightly):
        book = self.pick(number)
        names = (unicodedata.normalize("NFC", str(path.relative_to(self.scans))) for path in book.paths)
        self.table.write_text("\n".join(["Book,Access level", *(f"{spelling(name)}/,{level or ''}" for name in names)]))
        if nightly and LEVELS.index(level) > max(1, LEVELS.index(book.access)):
            self.library.ingest(self.scans, cluster=self.cluster, metadata=self.table)
        else:
            assert self.library.describe(self.table) == []
        if level and level != book.access:
            book.access = level
            self.pass_on(book, level)

    @rule(number=PICK, purge=st.booleans())
    def remove(self, number, purge):
        if book := self.pick(number, "live"):
            self.library.remove(book.id, purge=purge)
            book.state = "purged" if purge else "removed"
            if purge:
                self.pass_on(book, "hidden")

    @rule(number=PICK)
    def restore(self, number):
        if book := self.pick(number, "removed", "purged"):
            self.library.restore(book.id)
            book.state = "live"
            self.night()

    @rule()
    def reindex(self):
        self.library.reindex(cluster=self.cluster)

    @rule(number=PICK)
    def roll_back(self, number):
        snapshot = list(self.past)[number % len(self.past)]
        self.library.rollback(snapshot)
        for book, (access, state) in self.past[snapshot].items():
            book.access = stricter(book.access, access)
            book.state = "removed" if book.state == "live" and state != "live" else book.state
        assert self.seen().items() <= self.allowed().items()
        self.night()

    def allowed(self):
        books = (book for book in self.books if book.state == "live" and book.access != "hidden")
        return {book.id: book.access or "open" for book in books}

    def seen(self):
        number = self.library.view.snapshot.number
        eventually(lambda: self.client.get("/healthz").json()["snapshot"] == number, pause=0.01)
        return {book["id"]: book["access"] for book in self.client.get("/api/books").json()["books"]}

    @invariant()
    def readers_get_what_they_may_and_no_more(self):
        allowed = self.allowed()
        if not self.past:  # the last example's index had the same place, and may have had the same number
            eventually(lambda: self.seen() == allowed)
        assert self.seen() == allowed
        for word in WORDS[: len(self.books)]:
            hits = self.client.get("/api/search", params={"q": word, "all": True}).json()["hits"]
            holders = [book.id for book in self.books if word in book.words and book.id in allowed]
            assert sorted(hit["book_id"] for hit in hits if hit["confident"]) == sorted(holders)
        for book in self.books:
            status = self.client.get(f"/iiif/{book.id}/1/full/50,/0/default.jpg").status_code
            assert status == {"open": 200, "snippets": 403, None: 404}[allowed.get(book.id)]
        self.past[self.library.view.snapshot.number] = {book: (book.access, book.state) for book in self.books}


@pytest.fixture
def client(tmp_path, ingest):
    ingest(write_book(tmp_path / "first", "tiger"))
    port = free_port()
    with (
        running(sys.executable, "-c", EAGER_SERVER, "serve", "--index", tmp_path / "index", "--port", port, port=port),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client,
    ):
        yield client


def test_housekeeping_never_shows_a_restricted_book(tmp_path, cluster, client):
    chosen = settings(
        max_examples=5, stateful_step_count=20, suppress_health_check=list(HealthCheck), phases=["generate"]
    )
    run_state_machine_as_test(lambda: Housekeeping(tmp_path, cluster, client), settings=chosen)
