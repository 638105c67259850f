"""Tell the pages of a TIFF from its thumbnails, masks and the levels of a pyramid."""

from typing import Any

import numpy as np
from PIL import Image

from storage.sources.files import File
from storage.sources.images import flatten, open_image
from storage.sources.limits import MOST_PAGES_IN_A_FILE, MOST_PIXELS

TIFF_SUFFIXES = (".tif", ".tiff")
_SUBFILE_TYPE, _REDUCED, _MASK = 254, 1, 4
_CELL = 8
_MOST_DIFFERENCE = 40
"""Grey levels, between the means of a cell in two sizes of one picture."""


def page_frames(file: File) -> list[int]:
    """Return the frames that are pages, from 1."""
    frames, before = list[int](), (0, 0)
    image: Any = open_image(file)
    for frame in range(MOST_PAGES_IN_A_FILE + 1 if image.format == "TIFF" else 0):
        try:
            image.seek(frame)
            size, is_marked = image.size, image.tag_v2.get(_SUBFILE_TYPE, 0) & (_REDUCED | _MASK)
        except EOFError:
            break
        except Exception:  # a damaged page, which will say so when it is read
            return [*frames, frame + 1]
        # Not every writer marks a pyramid's levels, and a slip of paper may be half the size of the page before.
        is_halved = all(abs(2 * side - larger) <= 2 for side, larger in zip(size, before, strict=True))
        if not is_marked and not (is_halved and _repeats_the_frame_before(image, frame)):
            frames.append(frame + 1)
        before = size
    return frames or [1]


def _repeats_the_frame_before(image: Any, frame: int) -> bool:
    if 4 * image.width * image.height > MOST_PIXELS:
        return False
    cells, means = (image.width // _CELL + 1, image.height // _CELL + 1), []
    for number in (frame, frame - 1):
        image.seek(number)
        try:
            means.append(np.asarray(flatten(image).resize(cells, Image.Resampling.BOX), np.int16))
        except OSError:
            return False
    return bool(np.abs(means[0] - means[1]).max() < _MOST_DIFFERENCE)
