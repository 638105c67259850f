"""How well an index serves: when a reindex is due, and how searchable each book is."""

from typing import Any

from bovw.method import METHODS, Size
from storage.books import bulk
from storage.index.catalogue import BookEntry, Catalogue
from storage.index.register import OPEN

_GROWTH, _GREAT_GROWTH = 2, 4
_DRIFT = 0.12
"""How much worse than the best shard's a shard's misfit may be. New books of a known kind stay within it."""
_SHARE = 0.2
_VERDICTS = ((0.7, "good"), (0.4, "fair: look at less likely hits too"), (0, "poor: search by example"))
_SPARE_SHARDS, _SMALL_SHARD_PAGES = 10, 250


def is_outgrown(catalogue: Catalogue) -> bool:
    """Whether the vocabulary knew so little of the library that search should not wait for the schedule."""
    return _growth(catalogue) >= _GREAT_GROWTH


def reasons_to_reindex(catalogue: Catalogue) -> list[str]:
    shards, reasons = catalogue.shards, []
    words = [sum(book.words for book in shard.books) for shard in shards]
    if _growth(catalogue) >= _GROWTH:
        reasons.append(f"the library has grown {_growth(catalogue):.1f} times since its vocabulary was trained")
    misfits = [(shard.bundle.facts["misfit"], count) for shard, count in zip(shards, words, strict=True) if count]
    if sum(count for misfit, count in misfits if misfit > min(misfits)[0] + _DRIFT) > _SHARE * sum(words):
        reasons.append("many new pages are unlike those that the vocabulary was trained on")
    small = sum(sum(bulk(book.pages, book.words) for book in shard.books) < _SMALL_SHARD_PAGES for shard in shards)
    if small > max(_SPARE_SHARDS, len(shards) / 3):
        reasons.append(f"{small} shards are small")
    held = sum(catalogue.aside(entry).book.words for entry in catalogue.snapshot.held)
    if catalogue.words + held < (1 - _SHARE) * sum(words):
        reasons.append("removed and replaced books take up much of the index")
    return reasons


def searchability(catalogue: Catalogue, entry: BookEntry) -> dict[str, Any]:
    """`legibility` is the share of letters that the encoder is sure of."""
    book, pages = entry.book, catalogue.pages_of(entry)
    legibility = sum(page.legibility * page.words for page in pages) / max(book.words, 1)
    verdict = next((verdict for least, verdict in _VERDICTS if legibility >= least and book.words), "no text found")
    return {
        "source": book.source,
        "book": book.name,
        "pages": book.pages,
        "failed": book.failed,
        "without_text": sum(not page.error and not page.words for page in pages),
        "words_a_page": round(book.words / max(book.readable, 1)),
        "legibility": round(legibility, 2),
        "verdict": verdict if METHODS[catalogue.snapshot.method].uses_encoder else "this method finds no words",
        "metadata": catalogue.metadata(book),
    }


def inheritances(catalogue: Catalogue) -> list[dict[str, str]]:
    """List the books that are restricted because they share pages with a restricted one."""
    listed = []
    for book, other in catalogue.register.inherited.items():
        name, other_name = catalogue.name_of(book), catalogue.name_of(other)
        if book in catalogue.withdrawn:
            effect = "is left out; `wordspot restore` lets it in"
        elif book in catalogue.by_id and catalogue.register.access_of(book) != OPEN:
            effect = f"has the access {catalogue.register.access_of(book)}; a row with `open` lifts that"
        else:
            continue
        message = f"{name} shares pages with {other_name}, so it {effect}"
        listed.append({"id": book, "book": name, "shares_with": other_name, "message": message})
    return listed


def _growth(catalogue: Catalogue) -> float:
    """Pages count too, for the methods that find no words."""
    return sum(catalogue.size) / max(sum(Size(**catalogue.vocabulary.facts)), 1)
