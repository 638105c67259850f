"""The ingest flow: find books, read pages, train a vocabulary if there is none, write shards, commit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from distributed import Client, Future, as_completed

from bovw.arrays import Box
from bovw.errors import BadCallError, WordspotError
from bovw.method import METHODS
from flows import tasks
from flows.cluster import connect
from flows.plan import Plan, make_plan, split_source
from flows.tasks import BookJob, PageJob, Target
from flows.tracking import run_flow, stage
from storage import snapshots
from storage.books import Page, digest
from storage.boxes import read_boxes
from storage.catalogue import Catalogue, StoredShard
from storage.encoders import encoder_hash, keep_encoder, shipped_encoder
from storage.snapshots import Snapshot
from storage.store import Store
from storage.work import forget_pages

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, how much of it is done, and how much there is."""

_PAGES_A_TASK = 4
_SAMPLE_PAGES = 400


@dataclass(frozen=True)
class IngestSettings:
    sources: Sequence[str]
    index: Path
    boxes: Path | None = None
    method: str | None = None
    cluster: str | None = None
    workers: int | None = None
    pages_a_shard: int = 1000


@dataclass(frozen=True)
class Failure:
    book: str
    page: int
    file: str
    cause: str


@dataclass(frozen=True)
class IngestReport:
    snapshot: int
    books: int
    pages: int
    words: int
    unchanged_books: int
    failed: list[Failure]


def ingest(settings: IngestSettings, progress: Progress = lambda *_: None) -> IngestReport:
    return run_flow("wordspot-ingest", lambda: _ingest(settings, progress))


def _ingest(settings: IngestSettings, progress: Progress) -> IngestReport:
    store = Store(settings.index)
    snapshots.require_room(store)
    base = snapshots.latest(store)
    target = _target(settings, base)
    boxes = read_boxes(settings.boxes) if settings.boxes else {}
    with connect(settings.cluster, settings.workers) as client:
        plan = _find_books(client, target, settings.sources, boxes, Catalogue(store, base) if base else None)
        reader = _Reader(client, target, len(plan.pages), progress)
        if base is None:
            keep_encoder(store, shipped_encoder())
        vocabulary = base.vocabulary if base else _train_vocabulary(reader, plan)
        start = Snapshot(target.method, target.encoder, vocabulary, plan.sources)
        written: list[StoredShard] = []
        building = None
        # Each shard is built while the next one's pages are read, and committed as soon as that is done.
        for group in [*plan.shards(settings.pages_a_shard), []]:
            if group:
                _read_pages(reader, [page for job in group for page in job.pages])
            if building:
                written.append(_commit_shard(store, start, *building))
            building = group and (
                client.submit(tasks.build_shard, target, vocabulary, group, pure=False, priority=1),
                group,
            )
    if base and not written and not plan.sources.items() <= base.sources.items():
        snapshots.commit(store, lambda latest: _adding(store, start, latest, None))
    return _report(snapshots.require_latest(store), plan, written)


def _target(settings: IngestSettings, base: Snapshot | None) -> Target:
    if settings.method and settings.method not in METHODS:
        raise BadCallError(f"there is no method {settings.method!r}; choose from {', '.join(METHODS)}")
    if base and settings.method not in (None, base.method):
        raise BadCallError(f"the index has the method {base.method}, and an index has only one")
    for _, location in map(split_source, settings.sources):
        if not settings.cluster and not Path(location).exists():
            raise BadCallError(f"there is no folder {location}")
    if base:
        return Target(settings.index, base.method, base.encoder)
    return Target(settings.index, settings.method or METHODS[0], encoder_hash(shipped_encoder()))


class _Reader:
    """Fans pages out over the workers, each page once."""

    def __init__(self, client: Client, target: Target, total: int, progress: Progress) -> None:
        self.client, self.target, self.total, self.progress = client, target, total, progress
        self.words: dict[str, int] = {}

    def read(self, pages: Sequence[PageJob]) -> None:
        pages = [page for page in pages if page.key not in self.words]
        if not pages:
            return
        size = min(_PAGES_A_TASK, len(pages) // 16 + 1)
        batches = [pages[first : first + size] for first in range(0, len(pages), size)]
        futures = {self.client.submit(tasks.read_pages, self.target, batch, pure=False): batch for batch in batches}
        self.progress("Reading pages", len(self.words), self.total)
        for future in as_completed(futures, loop=self.client.loop):
            self.words |= zip((page.key for page in futures[future]), future.result(), strict=True)
            self.progress("Reading pages", len(self.words), self.total)


@stage
def _find_books(
    client: Client, target: Target, sources: Sequence[str], boxes: dict[Page, list[Box]], catalogue: Catalogue | None
) -> Plan:
    return make_plan(client, target, sources, boxes, catalogue)


@stage
def _read_pages(reader: _Reader, pages: Sequence[PageJob]) -> None:
    reader.read(pages)


@stage
def _train_vocabulary(reader: _Reader, plan: Plan) -> str:
    """The sample follows from the pages alone, so workers and shards don't change it."""
    sample = sorted(plan.pages, key=lambda job: digest([job.page.file, job.page.part]))[:_SAMPLE_PAGES]
    reader.read(sample)
    words = sum(reader.words.values()) * reader.total // len(sample)
    reader.progress("Training the vocabulary", 0, 1)
    name: str = reader.client.submit(tasks.train_vocabulary, reader.target, sample, words, pure=False).result()
    reader.progress("Training the vocabulary", 1, 1)
    return name


@stage
def _commit_shard(store: Store, start: Snapshot, building: "Future[str]", group: list[BookJob]) -> StoredShard:
    shard = StoredShard(store, building.result())
    snapshots.commit(store, lambda latest: _adding(store, start, latest, shard))
    forget_pages(store, [page.key for job in group for page in job.pages])
    return shard


def _adding(store: Store, start: Snapshot, latest: Snapshot | None, shard: StoredShard | None) -> Snapshot:
    """Add a shard, whose books replace their older selves."""
    base = latest or start
    if (base.method, base.encoder, base.vocabulary) != (start.method, start.encoder, start.vocabulary):
        raise WordspotError("another run gave the index a new vocabulary meanwhile; run this ingest again")
    removed = dict(base.removed)
    newer = {(book.source, book.path) for book in shard.books} if shard else set()
    for entry in Catalogue(store, base).books:
        if (entry.book.source, entry.book.path) in newer:
            name = base.shards[entry.shard]
            removed[name] = [*removed.get(name, []), entry.row]
    shards = [*base.shards, shard.name] if shard else base.shards
    return replace(base, sources=base.sources | start.sources, shards=shards, removed=removed)


def _report(snapshot: Snapshot, plan: Plan, written: list[StoredShard]) -> IngestReport:
    books = [book for shard in written for book in shard.books]
    failed = [
        Failure(shard.books[page.book].name, row - shard.books[page.book].first_page + 1, page.file, page.error)
        for shard in written
        for row, page in enumerate(shard.pages)
        if page.error
    ]
    pages = sum(book.pages - book.failed for book in books)
    return IngestReport(snapshot.number, len(books), pages, sum(book.words for book in books), plan.unchanged, failed)
