"""Draw a query in a font of this machine, for letters that the encoder can't read."""

import os
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import uharfbuzz as hb

from bovw.arrays import Array
from bovw.errors import BadCallError
from bovw.typeset import Typeface

_SIZE = 64
_FOLDERS = (
    "~/.fonts", "~/.local/share/fonts", "/usr/share/fonts", "/usr/local/share/fonts",
    "~/Library/Fonts", "/Library/Fonts", "/System/Library/Fonts", "$WINDIR/Fonts",
)  # fmt: skip


def draw_query(text: str, unknown: str, font: Path | None) -> Array:
    """Return `text` in black on white. `unknown` is a letter of it that the font must have."""
    for file in [font] if font else _fonts_with(unknown):
        try:
            drawn = Typeface(file.read_bytes(), _SIZE).draw(text)
        except OSError as error:
            raise BadCallError(f"can't read the font {file}: {error.strerror}") from error
        if drawn:
            return np.pad(255 - drawn.ink, _SIZE // 4, constant_values=255)
    script = unicodedata.name(unknown, "unknown").split()[0].title()
    lack = f"{font} lacks them" if font else "no installed font has them; install one or give --font"
    raise BadCallError(f"{script} letters such as {unknown!r} have to be drawn to be searched for, and {lack}")


@lru_cache(maxsize=256)
def _fonts_with(letter: str) -> list[Path]:
    """Books are mostly set in a regular face with serifs, so those come first."""
    files = [
        file for file in _installed() if hb.Font(hb.Face(hb.Blob.from_file_path(file))).get_nominal_glyph(ord(letter))
    ]
    return sorted(files, key=lambda file: ("Regular" not in file.name, "Serif" not in file.name, len(file.name), file))


def _installed() -> Iterator[Path]:
    for folder in _FOLDERS:
        files = Path(os.path.expandvars(folder)).expanduser().rglob("*")
        yield from (
            file for file in files if file.suffix.lower() in (".ttf", ".otf", ".ttc") and os.access(file, os.R_OK)
        )
