"""The files of a source, the same whether they lie on disk, in an object store or in an archive."""

import errno
import io
import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple, Protocol

from obstore.exceptions import BaseError

from bovw.errors import BadCallError, PassingError, StorageError, UnreadableError
from storage.locations import bucket, is_bucket
from storage.sources.limits import MOST_PAGES_IN_A_FILE, MOST_UNPACKED_BYTES

_CLUTTER = ("__macosx", "@eadir", "$recycle.bin", "system volume information", "lost+found", "__ia_thumb.jpg")
# A name that is not UTF-8 can't be stored, so its stray bytes stand in a private range of Unicode.
_STORABLE = {0xDC80 + byte: 0x10FE80 + byte for byte in range(128)}
_LOST_MOUNT = (errno.ENOENT, errno.EIO, errno.ESTALE, errno.ENOTCONN, errno.ETIMEDOUT, errno.EHOSTUNREACH)
_ON_DISK = {stored: raw for raw, stored in _STORABLE.items()}


class Stamp(NamedTuple):
    size: int
    mark: str
    """A time, an ETag or a checksum: it changes when the file does."""
    changed: float = 0


Listing = dict[str, Stamp]
LOCKED = Stamp(-1, "")


class Files(Protocol):
    def listing(self, deep: bool = True) -> Listing:
        """Name all files, less clutter. A folder that can't be listed appears as its name with a slash."""

    def open(self, name: str) -> IO[bytes]: ...


def open_source(location: str) -> tuple[Files, str]:
    """Return the files at a location, and its own name among them where it is one file."""
    if is_bucket(location):
        folder, _, name = location.rpartition("/")
        if folder != "s3:/" and PurePosixPath(name).suffix:
            with suppress(FileNotFoundError), _reaching(location):
                bucket(folder).head(name)
                return _ObjectFiles(folder), name
        return _ObjectFiles(location), ""
    path = Path(location)
    if not path.exists():
        raise BadCallError(f"there is no folder or file {location}")
    return (_LocalFiles(path), "") if path.is_dir() else (_LocalFiles(path.parent), path.name.translate(_STORABLE))


@contextmanager
def decoding() -> Iterator[None]:
    """Blame a failure on the file that is being read. Decoders raise every kind of error on damaged ones."""
    try:
        yield
    except UnreadableError, StorageError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        kind = PassingError if getattr(error, "errno", None) in _LOST_MOUNT else UnreadableError
        raise kind(cause.splitlines()[0][:300]) from error


@contextmanager
def on_disk(file: IO[bytes]) -> Iterator[str]:
    """Yield a path with the file's content, for decoders that take nothing else."""
    if isinstance(name := getattr(file, "name", None), str):
        yield name
        return
    with tempfile.TemporaryDirectory() as folder:
        file.seek(0)
        (copy := Path(folder, "copy")).write_bytes(file.read())
        yield str(copy)


def _is_clutter(name: str) -> bool:
    return any(part.startswith(".") or part.lower() in _CLUTTER for part in name.split("/"))


class _LocalFiles:
    def __init__(self, root: Path) -> None:
        self._root = root

    def listing(self, deep: bool = True) -> Listing:
        found: Listing = {}
        seen: set[tuple[int, int]] = set()
        folders, links = [""], list[str]()
        while folders or links:
            # Links wait, so that a folder goes by its own name where it has one.
            folder = (folders or links).pop()
            try:
                facts = (self._root / folder).stat()
                if (facts.st_dev, facts.st_ino) in seen:
                    continue
                seen.add((facts.st_dev, facts.st_ino))
                entries = sorted(os.scandir(self._root / folder), key=lambda entry: entry.name, reverse=True)
            except OSError:
                found[folder.translate(_STORABLE) or "./"] = LOCKED
                continue
            for entry in (entry for entry in entries if not _is_clutter(entry.name)):
                try:
                    if entry.is_dir():
                        (links if entry.is_symlink() else folders).extend([f"{folder}{entry.name}/"] * deep)
                        continue
                    facts, readable = entry.stat(), entry.is_file() and os.access(entry, os.R_OK)
                    stamp = Stamp(facts.st_size, str(facts.st_mtime_ns), facts.st_ctime) if readable else LOCKED
                except OSError:
                    stamp = LOCKED
                found[(folder + entry.name).translate(_STORABLE)] = stamp
        return found

    def open(self, name: str) -> IO[bytes]:
        path = self._root / name.translate(_ON_DISK)
        if os.path.lexists(path) and not path.is_file():
            raise UnreadableError("a broken link, or not an ordinary file")
        return path.open("rb")


@contextmanager
def _reaching(location: str) -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        raise StorageError(location, error) from None


class _ObjectFiles:
    def __init__(self, location: str) -> None:
        self._location = location

    def listing(self, deep: bool = True) -> Listing:
        objects = bucket(self._location)
        with _reaching(self._location):
            entries = objects.list().collect() if deep else objects.list_with_delimiter()["objects"]
        return {
            entry["path"]: Stamp(entry["size"], entry["e_tag"] or "", entry["last_modified"].timestamp())
            for entry in entries
            if not _is_clutter(entry["path"])
        }

    def open(self, name: str) -> IO[bytes]:
        return io.BufferedReader(_Ranges(self._location, name), 1 << 20)


class _Ranges(io.RawIOBase):
    """An object read by ranges, so that one page of a long PDF doesn't fetch it all."""

    def __init__(self, location: str, name: str) -> None:
        self._location, self._name, self._position = location, name, 0
        with _reaching(location):
            self._size = bucket(location).head(name)["size"]

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        length = max(0, min(len(buffer), self._size - self._position))
        if length:
            with _reaching(self._location):
                content = bucket(self._location).get_range(self._name, start=self._position, length=length)
            memoryview(buffer).cast("B")[:length] = memoryview(content)
        self._position += length
        return length


class ZipFiles:
    """Members are only ever read into memory, so their names reach no disk."""

    def __init__(self, file: IO[bytes]) -> None:
        self._archive = zipfile.ZipFile(file)

    @cached_property
    def _members(self) -> dict[str, zipfile.ZipInfo]:
        members = self._archive.infolist()
        if len(members) > 5 * MOST_PAGES_IN_A_FILE:
            raise UnreadableError(
                f"the archive has {len(members):,} files, over the limit of {5 * MOST_PAGES_IN_A_FILE:,}"
            )
        parts = ((member.filename.replace("\\", "/").split("/"), member) for member in members if not member.is_dir())
        return {"/".join(part for part in path if part not in ("", ".", "..")): member for path, member in parts}

    def listing(self, deep: bool = True) -> Listing:
        return {
            name: Stamp(entry.file_size, str(entry.CRC))
            for name, entry in self._members.items()
            if not _is_clutter(name)
        }

    def open(self, name: str) -> IO[bytes]:
        if name not in self._members:
            outer = next((str(parent) for parent in PurePosixPath(name).parents if str(parent) in self._members), None)
            if outer is None:
                raise UnreadableError(f"the archive holds no {name}")
            return ZipFiles(self.open(outer)).open(name.removeprefix(f"{outer}/"))
        member = self._members[name]
        if member.file_size > MOST_UNPACKED_BYTES:
            raise UnreadableError(
                f"{name} unpacks to {member.file_size:,} bytes, over the limit of {MOST_UNPACKED_BYTES:,}"
            )
        if member.flag_bits & 1:
            raise UnreadableError("the archive is encrypted")
        # The pages of one PDF come one after another, and each would unpack it again.
        key = (name, member.CRC, member.file_size, member.header_offset, member.date_time)
        content = _last_unpacked.get(key)
        if content is None:
            with self._archive.open(member) as file:
                content = file.read(member.file_size + 1)
            if member.file_size > 1 << 24:
                _last_unpacked.clear()
                _last_unpacked[key] = content
        return io.BytesIO(content)


_last_unpacked: dict[object, bytes] = {}
