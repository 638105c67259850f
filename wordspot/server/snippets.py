"""Bound what one answer shows of a book whose access is `snippets`."""

from collections import Counter

from storage.index.register import OPEN
from wordspot.answers import Hit
from wordspot.view import LibraryView

MOST_WORDS = 20
"""Of one book in one answer, whatever the query, so that wildcards can't read it out."""
_LETTERS_A_WORD = 24
"""A longer reading counts as several words: the gaps between them may have been missed."""


def within_snippets(view: LibraryView, hits: list[Hit]) -> list[Hit]:
    """Keep each such book's best hits, as far as they fit. What a longer list adds never changes its start."""
    shown, kept = Counter[str](), []
    for hit in hits:
        if view.books[hit.book_id].access != OPEN:
            shown[hit.book_id] += max(
                1, len(hit.parts), sum(-(-len(word) // _LETTERS_A_WORD) for word in hit.guess.split())
            )
        if shown[hit.book_id] <= MOST_WORDS:
            kept.append(hit)
    return kept
