"""Lay pages' frames end to end as a shard, and take a page out again."""

from collections.abc import Iterator, Sequence

import numpy as np

from bovw.arrays import Array, Arrays, Named, Streamed
from bovw.index import schema
from bovw.index.schema import Field
from bovw.layout.strips import BLOCK

BOOK_MARGIN = 16 * BLOCK
"""Separator frames before and after each book, so that no vote depends on which book lies next to it."""
_MARGIN_ROWS = {schema.CODES: BOOK_MARGIN, schema.POSTERIORS: BOOK_MARGIN, schema.POINTS: BOOK_MARGIN // BLOCK}


class FrameSequence:
    """Pages laid end to end. Their arrays are read piece by piece, so that few need be in memory at once."""

    def __init__(self, books: Sequence[Sequence[Named]]) -> None:
        margin = {
            field.name: np.zeros((_MARGIN_ROWS.get(field, 0), *field.of(books[0][0]).shape[1:]), field.dtype)
            for field in schema.PAGE_FIELDS
        }
        self.pieces: list[tuple[int, Named]] = []
        """Each page and margin, with its first frame."""
        page_starts, book_starts, length = list[int](), list[int](), 0
        for pages in books:
            book_starts.append(length)
            for piece in (margin, *pages, margin):
                if piece is not margin:
                    page_starts.append(length)
                self.pieces.append((length, piece))
                length += len(schema.CODES.of(piece))
        self._starts = schema.stored(
            {schema.PAGE_STARTS: np.array([*page_starts, length]), schema.BOOK_STARTS: np.array([*book_starts, length])}
        )

    def pieces_of(self, field: Field) -> Iterator[Array]:
        return (field.of(piece) + first if field.counts_frames else field.of(piece) for first, piece in self.pieces)

    def streamed(self) -> Streamed:
        return {**self._starts, **{field.name: self.pieces_of(field) for field in schema.PAGE_FIELDS}}


def page_of(shard: Arrays, number: int) -> Arrays:
    """Return one page of a shard as `extract_page` gave it."""
    first, end = schema.PAGE_STARTS.of(shard)[number : number + 2].tolist()
    book_starts = schema.BOOK_STARTS.of(shard)
    end = min(end, int(book_starts[np.searchsorted(book_starts, first, side="right")]) - BOOK_MARGIN)
    rows = {
        schema.LEGIBILITY.row: slice(number, number + 1),
        schema.CODES.row: slice(first, end),
        schema.POINTS.row: slice(first // BLOCK, end // BLOCK),
    }
    for firsts in (schema.STRIP_FIRSTS, schema.WORD_FIRSTS, schema.BOX_FIRSTS):
        rows[firsts.row] = slice(*np.searchsorted(firsts.of(shard), np.array([first, end], firsts.dtype)))
    values = ((field, field.of(shard)[rows[field.row]]) for field in schema.PAGE_FIELDS)
    return {field.name: array - first if field.counts_frames else array for field, array in values}
