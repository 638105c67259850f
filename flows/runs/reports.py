"""What the flows say that they did."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from storage.index.latency import Latency


@dataclass(frozen=True)
class Failure:
    source: str
    book: str
    page: int
    file: str
    cause: str


@dataclass(frozen=True)
class SourceFailure:
    name: str
    location: str
    cause: str


@dataclass
class Report:
    snapshot: int = 0
    books: int = 0
    pages: int = 0
    words: int = 0
    seconds: float = 0
    unchanged: int = 0
    failed: list[Failure] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    """Books whose replacement has fewer readable pages, and waits for `wordspot accept`."""
    waiting: list[str] = field(default_factory=list)
    """Books that may still be being copied."""
    failed_sources: list[SourceFailure] = field(default_factory=list)
    """Their books stay as they were."""
    held_back: list[str] = field(default_factory=list)
    """New books that were not read, as a restricting row of the table matches no book."""
    notes: list[str] = field(default_factory=list)
    latency: Latency | None = None

    def causes(self) -> list[str]:
        """Return why the run is only partly done, if it is, as keys of `storage.index.runs.CAUSES`."""
        causes = {"source": self.failed_sources, "held_back": self.held_back, "pages": self.failed, "held": self.held}
        return [cause for cause, cases in causes.items() if cases]

    def problems(self) -> list[str]:
        return [
            *(f"the source {source.name} was left as it is: {source.cause}" for source in self.failed_sources),
            *(f"{book} is held back, as a restricting row matches no book" for book in self.held_back),
            *(
                f"the new {book} has fewer readable pages than the indexed one; `wordspot accept` takes it"
                for book in self.held
            ),
            *(f"can't read {page.file} (page {page.page} of {page.book}): {page.cause}" for page in self.failed),
        ]

    def messages(self) -> list[str]:
        """Return all that the operator should know beyond the counts."""
        return [
            *self.problems(),
            *(f"{book} may still be being copied, and waits for the next run" for book in self.waiting),
            *self.notes,
        ]


@dataclass(frozen=True)
class Forecast:
    """What an ingest would do. Hours and bytes come from a sample of its pages."""

    books: list[tuple[str, int]]
    """Each book to be read, and its number of pages."""
    unchanged: int
    notes: list[str]
    workers: int
    hours: float
    bytes: int
