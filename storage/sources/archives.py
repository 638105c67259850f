"""The files in a zip archive."""

import io
import zipfile
from functools import cached_property
from pathlib import PurePosixPath

from bovw.errors import UnreadableError
from storage.sources.files import File, Listing, Stamp, is_clutter
from storage.sources.limits import MOST_PAGES_IN_A_FILE, MOST_UNPACKED_BYTES

_MOST_FILES = 5 * MOST_PAGES_IN_A_FILE
"""A page may come with its text, its layout and a thumbnail."""


class ZipFiles:
    """Members are only ever read into memory, so their names reach no disk."""

    def __init__(self, file: File) -> None:
        self._archive = zipfile.ZipFile(file)

    @cached_property
    def _members(self) -> dict[str, zipfile.ZipInfo]:
        members = self._archive.infolist()
        if len(members) > _MOST_FILES:
            raise UnreadableError(f"the archive has {len(members):,} files, over the limit of {_MOST_FILES:,}")
        parts = ((member.filename.replace("\\", "/").split("/"), member) for member in members if not member.is_dir())
        return {"/".join(part for part in path if part not in ("", ".", "..")): member for path, member in parts}

    def listing(self, deep: bool = True, folder: str = "") -> Listing:
        return {name: self.stamp(name) for name in self._members if not is_clutter(name)}

    def stamp(self, name: str) -> Stamp:
        return Stamp(self._members[name].file_size, str(self._members[name].CRC))

    def open(self, name: str) -> File:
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
