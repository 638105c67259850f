"""A batch's strip and its labels, as the losses take them."""

from dataclasses import dataclass

from bovw.arrays import Array

IN_SEGMENT = -1
NO_LABEL = -1


@dataclass
class Batch:
    strip: Array
    inked: Array
    """For each frame, whether a stroke passes through it."""
    gaps: Array
    """For each frame, the token of a gap or a hyphen, or IN_SEGMENT."""
    gap_forms: Array
    scripts: Array
    densities: Array
    """For each inked frame, the logarithm of its line's letters to an inked frame, or NaN."""
    segments: Array
    """What CTC aligns, which is a drawn word or a real line: rows of first frame, end frame, first token and end token.
    A word in an unread script has no tokens."""
    tokens: Array
    """Rows of token, form, and the first and last frame at which it may be read."""
    twins: Array
    """For each drawn frame, where the same spot of the same word stands in its other setting, or -1."""
