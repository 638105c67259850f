"""The files of a source, the same whether they lie on disk or in an object store."""

import errno
import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Protocol

import obstore
from obstore.exceptions import BaseError

from bovw.errors import SourceError, StorageError, UnreadableError
from storage.locations import bucket, is_bucket

if TYPE_CHECKING:
    from obstore import ObjectMeta

_RANGE_BYTES = 1 << 20
_CLUTTER = (
    "__macosx",
    "@eadir",
    "$recycle.bin",
    "system volume information",
    "lost+found",
    "__ia_thumb.jpg",
    "thumbs.db",
    "desktop.ini",
)
# A name that is not UTF-8 can't be stored, so its stray bytes stand in a private range of Unicode.
_STORABLE = {0xDC80 + byte: 0x10FE80 + byte for byte in range(128)}
_ON_DISK = {stored: raw for raw, stored in _STORABLE.items()}


class Stamp(NamedTuple):
    size: int
    mark: str
    """A time, an ETag or a checksum: it changes when the file does."""
    changed: float = 0
    """When the system last saw it change. Unlike its own time, no program can set this."""

    def __str__(self) -> str:
        return f"{self.size} {self.mark} {self.changed}"


type File = IO[bytes]
Listing = dict[str, Stamp]
LOCKED = Stamp(-1, "")


class Files(Protocol):
    def listing(self, deep: bool = True, folder: str = "") -> Listing:
        """Name the files in a folder, less clutter. A folder that can't be listed appears as its name with a slash."""

    def stamp(self, name: str) -> Stamp: ...

    def open(self, name: str) -> File: ...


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
        raise SourceError(f"there is no folder or file {location}")
    return (_LocalFiles(path), "") if path.is_dir() else (_LocalFiles(path.parent), path.name.translate(_STORABLE))


@contextmanager
def on_disk(file: File) -> Iterator[str]:
    """Yield a path with the file's content, for decoders that take nothing else."""
    if isinstance(name := getattr(file, "name", None), str):
        yield name
        return
    with tempfile.TemporaryDirectory() as folder:
        file.seek(0)
        (copy := Path(folder, "copy")).write_bytes(file.read())
        yield str(copy)


def is_clutter(name: str) -> bool:
    return any(part.startswith(".") or part.lower() in _CLUTTER for part in name.split("/"))


def _file_stamp(facts: os.stat_result) -> Stamp:
    return Stamp(facts.st_size, str(facts.st_mtime_ns), facts.st_ctime)


def _object_stamp(entry: ObjectMeta) -> Stamp:
    return Stamp(entry["size"], entry["e_tag"] or "", int(entry["last_modified"].timestamp()))


class _LocalFiles:
    def __init__(self, root: Path) -> None:
        self._root = root

    def listing(self, deep: bool = True, folder: str = "") -> Listing:
        found: Listing = {}
        seen: set[tuple[int, int]] = set()
        folders, links = [folder and f"{folder.translate(_ON_DISK)}/"], list[str]()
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
            for entry in (entry for entry in entries if not is_clutter(entry.name)):
                try:
                    if entry.is_dir():
                        (links if entry.is_symlink() else folders).extend([f"{folder}{entry.name}/"] * deep)
                        continue
                    stamp = _file_stamp(entry.stat()) if entry.is_file() and os.access(entry, os.R_OK) else LOCKED
                except OSError:
                    stamp = LOCKED
                found[(folder + entry.name).translate(_STORABLE)] = stamp
        return found

    def stamp(self, name: str) -> Stamp:
        return _file_stamp((self._root / name.translate(_ON_DISK)).stat())

    def open(self, name: str) -> File:
        path = self._root / name.translate(_ON_DISK)
        if os.path.lexists(path) and not path.is_file():
            raise UnreadableError("a broken link, or not an ordinary file")
        return path.open("rb")


@contextmanager
def _reaching(location: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise FileNotFoundError(errno.ENOENT, "there is no such object") from None
    except (BaseError, OSError) as error:
        raise StorageError(location, error) from None


class _ObjectFiles:
    def __init__(self, location: str) -> None:
        self._location = location

    def listing(self, deep: bool = True, folder: str = "") -> Listing:
        objects = bucket(self._location)
        with _reaching(self._location):
            entries = objects.list(folder).collect() if deep else objects.list_with_delimiter(folder)["objects"]
        return {entry["path"]: _object_stamp(entry) for entry in entries if not is_clutter(entry["path"])}

    def stamp(self, name: str) -> Stamp:
        with _reaching(self._location):
            return _object_stamp(bucket(self._location).head(name))

    def open(self, name: str) -> File:
        return io.BufferedReader(_ObjectFile(self._location, name), _RANGE_BYTES)


class _ObjectFile(io.RawIOBase):
    """obstore's reader as a file. It fetches ranges, so that one page of a long PDF doesn't fetch it all."""

    def __init__(self, location: str, name: str) -> None:
        self._location = location
        with _reaching(location):
            self._reader = obstore.open_reader(bucket(location), name, buffer_size=_RANGE_BYTES)

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._reader.seek(offset, whence)

    def readall(self) -> bytes:
        with _reaching(self._location):
            return bytes(self._reader.readall())

    def readinto(self, buffer: Any) -> int:
        with _reaching(self._location):
            content = self._reader.read(len(buffer))
        memoryview(buffer).cast("B")[: len(content)] = memoryview(content)
        return len(content)
