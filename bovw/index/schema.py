"""The arrays of a shard, declared once for its writer, its readers and docs/index-format.md.

A name with a slash is a column of a table. The names are those of format 1.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bovw.arrays import Array, Arrays, Named


@dataclass(frozen=True)
class Field:
    name: str
    dtype: str
    row: str
    """What one row stands for."""
    meaning: str
    counts_frames: bool = False
    """Whether it holds frame numbers, which shift as pages are laid end to end."""

    def of(self, arrays: Named) -> Array:
        return arrays[self.name]


# Every method has these.
LEGIBILITY = Field("legibility", "float32", "page", "The share of letters that the encoder is sure of")
WORD_COUNTS = Field("word_counts", "int32", "page", "How many words were found")
BOX_COUNTS = Field("box_counts", "int32", "page", "How many boxes the user gave")
BOX_SIDES = tuple(Field(f"boxes/{side}", "int32", "user's box", f"Its {side}, in the page's pixels") for side in "xywh")

CODES = Field("codes", "uint8", "frame", "Its embedding, as 8 bytes of the encoder's codebook")
POSTERIORS = Field("readings", "int64", "frame", "Its posteriors, packed as `bovw/recognition/posteriors.py` says")
POINTS = Field("points", "uint16", "block of 8 frames", "The x and y of its first frame")
STRIP_FIRSTS = Field("strips/first", "int32", "strip", "Its first frame", counts_frames=True)
STRIP_HEIGHTS = Field("strips/height", "float32", "strip", "Its height, in the page's pixels")
STRIP_STEPS = tuple(
    Field(f"strips/step_{axis}", "float32", "strip", f"The step in {axis} from frame to frame") for axis in "xy"
)
STRIP_SCRIPTS = Field("strips/scripts", "int32", "strip", "A bit for each of the encoder's scripts that it shows")
STRIP_BRAHMIC = Field("strips/brahmic_script", "int32", "strip", "The script that its shared Indic tokens stand for")
WORD_FIRSTS = Field("spans/first", "int32", "word", "Its first frame", counts_frames=True)
WORD_ENDS = Field("spans/end", "int32", "word", "The frame after its last", counts_frames=True)
BOX_FIRSTS = Field("boxes/first", "int32", "user's box", "Its first frame", counts_frames=True)
BOX_ENDS = Field("boxes/end", "int32", "user's box", "The frame after its last", counts_frames=True)
PAGE_FIELDS = (
    *(CODES, POSTERIORS, POINTS, LEGIBILITY, WORD_COUNTS, BOX_COUNTS),
    *(STRIP_FIRSTS, STRIP_HEIGHTS, *STRIP_STEPS, STRIP_SCRIPTS, STRIP_BRAHMIC),
    *(WORD_FIRSTS, WORD_ENDS, BOX_FIRSTS, BOX_ENDS, *BOX_SIDES),
)

PAGE_STARTS = Field("page_starts", "int64", "page", "Its first frame. A last row holds the number of frames.")
BOOK_STARTS = Field("book_starts", "int64", "book", "Likewise")
LETTERS_BEFORE = Field("letters_before", "int32", "block of 8 frames", "How many letters and gaps come before it")
SHARD_FIELDS = (*PAGE_FIELDS, PAGE_STARTS, BOOK_STARTS, LETTERS_BEFORE)

VISUAL_POSTINGS, LETTER_POSTINGS = "postings", "letter_postings"
"""Tables that `postings.Postings` reads and writes."""


def stored(values: Mapping[Field, Array]) -> Arrays:
    """Return each field's values under its name, and in its type."""
    return {field.name: np.asarray(array, field.dtype) for field, array in values.items()}


def given_boxes(arrays: Named, rows: Array | slice = slice(None)) -> Array:
    """Return the user's boxes as rows of x, y, width and height."""
    return np.column_stack([side.of(arrays)[rows] for side in BOX_SIDES])
