"""What a flow is told. Plain values, so that they travel as the parameters of a Prefect run."""

from collections.abc import Callable
from dataclasses import dataclass

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, how much of it is done, and how much there is."""

PATHS = ("index", "boxes", "metadata", "tls_ca", "tls_cert", "tls_key")


def no_progress(stage: str, done: int, total: int) -> None:
    """For callers that show none."""


@dataclass(frozen=True)
class Settings:
    index: str
    sources: tuple[str, ...] = ()
    """Each a location, or NAME=LOCATION."""
    boxes: str | None = None
    metadata: str | None = None
    default_access: str | None = None
    """Of the books that no row names. The index keeps it."""
    method: str | None = None
    detect: bool = False
    """The sources hold photographs, in which text is to be detected."""
    strict: bool = False
    retry_failed: bool = False
    settle_minutes: float = 0
    """A book whose files changed within this time may still be being copied, and waits."""
    pages_a_shard: int = 1000
    page_seconds: int = 300
    cluster: str | None = None
    workers: int | None = None
    tls_ca: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
