"""Pages that are read but not yet in a shard. Their names follow from content and settings, so a rerun finds them."""

import io
import zipfile
from dataclasses import dataclass, field

import numpy as np

from bovw.arrays import Named
from bovw.index import schema
from storage.index.store import Store


@dataclass(frozen=True)
class ReadPage:
    arrays: Named = field(repr=False)
    width: int = 0
    height: int = 0
    error: str = ""
    passing: bool = False
    """Whether the error may be gone by the next run."""
    checksum: str = ""
    pixel_checksum: str = ""

    @property
    def words(self) -> int:
        return int(schema.WORD_COUNTS.of(self.arrays)[0])


def save_page(store: Store, key: str, page: ReadPage) -> None:
    content = io.BytesIO()
    np.savez(
        content,
        allow_pickle=False,
        size=[page.width, page.height],
        error=page.error,
        passing=page.passing,
        checksums=[page.checksum, page.pixel_checksum],
        **page.arrays,
    )
    store.write(_name(key), content.getvalue(), durable=False)


def load_page(store: Store, key: str) -> ReadPage | None:
    """Return None for a page that is absent, or that a crash left half written."""
    try:
        arrays = dict(np.load(io.BytesIO(store.read(_name(key)))))
    except FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile:
        return None
    width, height = arrays.pop("size").tolist()
    error, passing = str(arrays.pop("error")), bool(arrays.pop("passing"))
    checksum, pixel_checksum = arrays.pop("checksums").tolist()
    return ReadPage(arrays, width, height, error, passing, checksum, pixel_checksum)


def forget_pages(store: Store, keys: list[str]) -> None:
    store.delete([_name(key) for key in keys])


def _name(key: str) -> str:
    return f"work/{key}.npz"
