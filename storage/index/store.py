"""The folder or object-store prefix that an index lives in, as named files that appear whole or not at all."""

import errno
import hashlib
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from obstore.exceptions import AlreadyExistsError, BaseError
from obstore.store import LocalStore, S3Store

from bovw.errors import StorageError
from storage.locations import bucket, is_bucket

_PART_BYTES = 5 << 20
"""The least that S3 takes as a part of an upload."""
_CONFLICT_TRIES, _FIRST_PAUSE = 8, 0.05
_NO_HARD_LINKS = re.compile(rf"os error ({errno.EPERM}|{errno.EOPNOTSUPP}|{errno.ENOSYS})\)")
_known_to_refuse: set[str] = set()


@dataclass(frozen=True)
class Store:
    location: str

    @property
    def is_local(self) -> bool:
        return not is_bucket(self.location)

    def read(self, name: str) -> bytes:
        if self.is_local:
            return Path(self.location, name).read_bytes()
        with self._objects() as objects:
            return bytes(objects.get(name).bytes())

    def download(self, name: str, target: Path) -> None:
        """The target appears whole or not at all."""
        target.parent.mkdir(parents=True, exist_ok=True)
        part = target.with_name(f"{target.name}#{uuid.uuid4().hex}")
        try:
            with part.open("wb") as file:
                file.writelines(self._pieces(name))
            part.replace(target)
        finally:
            part.unlink(missing_ok=True)

    def checksum(self, name: str) -> str:
        checksum = hashlib.sha256()
        for piece in self._pieces(name):
            checksum.update(piece)
        return checksum.hexdigest()

    def path(self, name: str) -> Path:
        """Return a local file with this content, for mapping. Objects are fetched once, as they never change."""
        if self.is_local:
            return Path(self.location, name)
        if not (self._cache / name).exists():
            self.download(name, self._cache / name)
            Store(str(self._cache))._sync(name)
        return self._cache / name

    def is_at_hand(self, name: str) -> bool:
        return self.is_local or (self._cache / name).exists()

    def names(self, folder: str) -> list[str]:
        """List what lies directly in a folder."""
        if self.is_local:
            return sorted(path.name for path in Path(self.location, folder).glob("*"))
        with self._objects() as objects:
            listed = objects.list_with_delimiter(folder)
        paths = [*listed["common_prefixes"], *(entry["path"] for entry in listed["objects"])]
        return sorted(path.rpartition("/")[2] for path in paths)

    def files(self, folder: str) -> dict[str, tuple[int, float]]:
        """Return the size and time of each file under a folder, half-written ones included."""
        if not self.is_local:
            with self._objects() as objects:
                listed = objects.list(folder).collect()
            return {entry["path"]: (entry["size"], entry["last_modified"].timestamp()) for entry in listed}
        found = {}
        for path in Path(self.location, folder).rglob("*"):
            with suppress(FileNotFoundError):
                if path.is_file():
                    found[path.relative_to(self.location).as_posix()] = (path.stat().st_size, path.stat().st_mtime)
        return found

    def write(self, name: str, content: bytes | Iterator[bytes | memoryview], durable: bool = True) -> None:
        with self._objects() as objects:
            objects.put(name, content if isinstance(content, bytes) else _in_one_if_small(content), max_concurrency=2)
        if durable:
            self._sync(name)

    def create(self, name: str, content: bytes) -> bool:
        """Write a file only if there is none of that name. Of writers that race, exactly one succeeds."""
        if not self.is_local:
            self.require_conditional_writes()
            return self._create_object(name, content)
        try:
            is_created = self._put_new(name, content)
        except StorageError as error:
            if not _NO_HARD_LINKS.search(str(error.args[1])):
                raise
            is_created = self._create_under_lock(name, content)
        if is_created:
            self._sync(name)
        return is_created

    def require_conditional_writes(self) -> None:
        """Some object stores take `If-None-Match` and ignore it, and one commit could then overwrite another."""
        if self.is_local or self.location in _known_to_refuse:
            return
        name = f"work/{uuid.uuid4().hex}.trial"
        self.write(name, b"first")
        overwrites = self._put_new(name, b"second")
        self.delete([name])
        if overwrites:
            raise StorageError(self.location, "the store ignores If-None-Match, so commits could overwrite each other")
        _known_to_refuse.add(self.location)

    def _put_new(self, name: str, content: bytes) -> bool:
        with self._objects() as objects:
            try:
                objects.put(name, content, mode="create")
            except AlreadyExistsError:
                return False
        return True

    def _create_object(self, name: str, content: bytes) -> bool:
        import tenacity  # a search should not pay for this import

        # A put whose answer was lost may have been made again. And S3's 409, which obstore also reports as
        # "already exists", means that nothing was written.
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(FileNotFoundError),
            stop=tenacity.stop_after_attempt(_CONFLICT_TRIES),
            wait=tenacity.wait_exponential(multiplier=_FIRST_PAUSE),
        )
        try:
            return retrying(lambda: self._put_new(name, content) or self.read(name) == content)
        except tenacity.RetryError:
            cause = f"the store reported a conflict {_CONFLICT_TRIES} times on writing {name}"
            raise StorageError(self.location, cause) from None

    def _create_under_lock(self, name: str, content: bytes) -> bool:
        """obstore creates by a hard link, which exFAT and many SMB shares lack. A lock ends with its process."""
        import fcntl

        self.write(part := f"work/{uuid.uuid4().hex}.part", content)
        with Path(self.location, ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if Path(self.location, name).exists():
                self.delete([part])
                return False
            Path(self.location, part).rename(Path(self.location, name))
        return True

    def delete(self, names: list[str]) -> None:
        if not self.is_local:
            with self._objects() as objects:
                try:
                    objects.delete(names)
                except BaseError:  # obstore sends no POST again, even if only its idle connection had been closed
                    objects.delete(names)
            Store(str(self._cache)).delete(names)
            return
        for name in names:
            Path(self.location, name).unlink(missing_ok=True)
            for folder in Path(name).parents[:-2]:
                with suppress(OSError):
                    Path(self.location, folder).rmdir()

    def trim_cache(self, shards: list[str]) -> None:
        """Drop local copies of all other shards."""
        if not self.is_local:
            cache = Store(str(self._cache))
            cache.delete([name for name in cache.files("shards") if name.split("/")[1] not in shards])

    @property
    def _cache(self) -> Path:
        home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        return home / "wordspot" / hashlib.sha256(self.location.encode()).hexdigest()[:16]

    @contextmanager
    def _objects(self) -> Iterator[LocalStore | S3Store]:
        try:
            yield LocalStore(self.location, mkdir=True) if self.is_local else bucket(self.location)
        except BaseError as error:
            raise StorageError(self.location, error) from None

    def _pieces(self, name: str) -> Iterator[bytes]:
        if self.is_local:
            with Path(self.location, name).open("rb") as file:
                yield from iter(lambda: file.read(_PART_BYTES), b"")
        else:
            with self._objects() as objects:
                yield from map(bytes, objects.get(name).stream(_PART_BYTES))

    def _sync(self, name: str) -> None:
        """A snapshot must not outlive, in a power cut, the files that it names."""
        if self.is_local and os.name == "posix":
            for part in (Path(name), *Path(name).parents):
                descriptor = os.open(Path(self.location, part), os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)


def _in_one_if_small(pieces: Iterator[bytes | memoryview]) -> bytes | Iterator[bytes | memoryview]:
    """An upload in parts takes three requests."""
    start = bytearray()
    for piece in pieces:
        if len(start) + len(piece) > _PART_BYTES:
            return chain([bytes(start), piece], pieces)
        start += piece
    return bytes(start)
