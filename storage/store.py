"""The folder that an index lives in, as named files that appear whole or not at all."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from obstore.exceptions import AlreadyExistsError
from obstore.store import LocalStore


@dataclass(frozen=True)
class Store:
    root: Path

    @cached_property
    def _objects(self) -> LocalStore:
        return LocalStore(self.root, mkdir=True, automatic_cleanup=True)

    def read(self, name: str) -> bytes:
        return self.path(name).read_bytes()

    def path(self, name: str) -> Path:
        """Return a local file with this content, for mapping."""
        return self.root / name

    def exists(self, name: str) -> bool:
        return self.path(name).exists()

    def names(self, folder: str) -> list[str]:
        """List what lies directly in a folder."""
        return sorted(path.name for path in self.path(folder).glob("*"))

    def write(self, name: str, content: bytes, durable: bool = True) -> None:
        self._objects.put(name, content, use_multipart=False)
        if durable:
            self._sync(name)

    def create(self, name: str, content: bytes) -> bool:
        """Write a file only if there is none of that name. Of writers that race, exactly one succeeds."""
        try:
            self._objects.put(name, content, mode="create")
        except AlreadyExistsError:
            return False
        self._sync(name)
        return True

    def delete(self, names: list[str]) -> None:
        for name in names:
            self.path(name).unlink(missing_ok=True)

    def _sync(self, name: str) -> None:
        with self.path(name).open("rb") as file:
            os.fsync(file.fileno())
