"""Synthetic libraries: a million printed words with Zipf frequencies, and nine million more spliced from them."""

import shutil
import uuid
from collections.abc import Container
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import regex
from PIL import Image

from benchmarks.synthetic import WORK
from bovw.arrays import Array, Arrays
from bovw.layout.strips import BLOCK
from bovw.layout.views import BLANK_PAGE
from bovw.recognition.posteriors import letters_in
from bovw.typeset import Typeface
from flows.cluster.jobs import Target
from flows.cluster.pages import method_of
from storage.books import first_id
from storage.index import snapshots
from storage.index.catalogue import Catalogue
from storage.index.shards import BookRecord, PageRecord, write_shard
from storage.index.store import Store
from wordspot.demo.typesetter import Typesetter

SIZES = (25_000, 100_000, 500_000, 1_000_000)
_BOOK_WORDS, _TYPES, _PAGE_WORDS = 5000, 100_000, 300
_FACES = regex.compile(
    r"(?i)(im-fell|eb-?garamond|cardo|gentium|junicode|libertin|libre-|crimson|baskerv|caslon|charis|oldstandard"
    r"|texgyre(pagella|schola|termes|bonum)|alegreya|spectral|lora|vollkorn|goudy|cochineal|fbb|stix|xcharter)"
    r"(?!.*(math|initial|keyboard|sc\b|caps|mono|sans|display|-ext|viet|cyr|greek))"
)


def sources_for(folder: Path, size: int) -> list[Path]:
    """Each library holds the smaller ones."""
    return [folder / f"to-{part}" for part in SIZES if part <= size]


def print_library(folder: Path, left_out: Container[str] = ()) -> pd.DataFrame:
    """Print Latin books, each in its own font, size and wear, unless they are there. Return their words' places."""
    if not (labels := folder / "labels.parquet").exists():
        rng, listed = np.random.default_rng(0), (WORK / "words" / "lat.txt").read_text().lower().split()
        words = sorted({word for word in listed if regex.fullmatch("[a-z]{2,14}", word) and word not in left_out})
        words = rng.choice(words, min(_TYPES, len(words)), replace=False).tolist()
        # As in any language, the commonest words are mostly short.
        lexicon = sorted(words, key=lambda word: len(word) + rng.normal(0, 1.5))
        fonts = [font for font in sorted(WORK.glob("fonts/*/*")) if _FACES.match(font.name)]
        fonts = [font for font in fonts if Typeface(font.read_bytes(), 20).has("abgqz")]
        with ProcessPoolExecutor() as pool:
            books = pool.map(partial(_print_book, folder, lexicon, fonts), range(SIZES[-1] // _BOOK_WORDS), chunksize=5)
            pd.concat(books, ignore_index=True).to_parquet(labels)
    return pd.read_parquet(labels)


def _print_book(folder: Path, lexicon: list[str], fonts: list[Path], number: int) -> pd.DataFrame:
    rng, name, rows = np.random.default_rng(number), f"book-{number:03}", []
    size = next(size for size in SIZES if number * _BOOK_WORDS < size)
    (book := folder / f"to-{size}" / name).mkdir(parents=True, exist_ok=True)
    odds = 1 / (np.arange(len(lexicon)) + 2.7)
    words = [lexicon[rank] for rank in rng.choice(len(lexicon), _BOOK_WORDS, p=odds / odds.sum())]
    font, em = fonts[rng.integers(len(fonts))].read_bytes(), int(rng.integers(28, 36))
    for page, printed in enumerate(
        Typesetter(font, em, 36 * em, 48 * em, 1.35, rng.uniform(0.2, 1)).print(words, number), 1
    ):
        Image.fromarray(printed.pixels).save(book / f"{page}.jpg")
        rows += [(size, name, page, *box, word) for word, box in printed.words]
    return pd.DataFrame(rows, columns=["size", "book", "page", "x", "y", "w", "h", "text"])


def linked_copy(index: Path, copy: Path) -> Path:
    shutil.rmtree(copy, ignore_errors=True)
    return shutil.copytree(index, copy, copy_function=lambda old, new: Path(new).hardlink_to(old))


def multiply_library(index: Path, larger: Path, times: int) -> None:
    """Add books that have no page images. Each word joins the halves of two printed ones of one book.

    Four in five join two printings of one word, which keeps the frequencies, and the others make new words.
    """
    store = Store(str(linked_copy(index, larger)))
    catalogue = Catalogue(store, snapshots.require_latest(store))
    with ProcessPoolExecutor() as pool:
        shards = list(pool.map(partial(_spliced_shard, store), range((times - 1) * len(catalogue.shards))))
    base = catalogue.snapshot
    grown = replace(base, shards=[*base.shards, *shards], sources=base.sources | {"spliced": ""})
    snapshots.commit(store, "splice", lambda _: grown)


def _spliced_shard(store: Store, seed: int) -> str:
    catalogue = Catalogue(store, snapshot := snapshots.require_latest(store))
    method, rng = method_of(Target(store, snapshot.method, snapshot.encoder)), np.random.default_rng(seed)
    original = catalogue.shards[seed % len(catalogue.shards)]
    shard, blank = original.bundle.arrays(), method.extract(BLANK_PAGE)
    books, pages, contents = list[BookRecord](), list[PageRecord](), []
    for row, bounds in enumerate(
        np.searchsorted(shard["spans/first"], shard["book_starts"]).repeat(2)[1:-1].reshape(-1, 2)
    ):
        firsts, ends = shard["spans/first"][slice(*bounds)], shard["spans/end"][slice(*bounds)]
        texts = [letters_in(shard["readings"][first:end]).tobytes() for first, end in zip(firsts, ends, strict=True)]
        fronts = rng.integers(len(texts), size=len(texts))
        backs = _partners(np.unique(texts, return_inverse=True)[1], fronts, rng)
        middles = (firsts + ends) // 2
        # The gap after a word comes along with its second half.
        stops = np.minimum(np.append(firsts[1:], ends[-1] + 1), ends + 8)
        cuts = np.column_stack([firsts[fronts], middles[fronts], middles[backs], stops[backs]])
        contents.append([blank | _page(shard, part) for part in np.array_split(cuts, len(cuts) // _PAGE_WORDS + 1)])
        key = "spliced", f"{seed}-{row:03}"
        books.append(BookRecord(*key, "1", "{}", len(pages), len(contents[-1]), 0, len(cuts), first_id(key), "1"))
        pages += [PageRecord("", book=row, width=2 * len(page["codes"]), height=60) for page in contents[-1]]
    built, name = method.build(contents, catalogue.vocabulary.arrays()), uuid.uuid4().hex
    write_shard(store, name, built, books, pages, original.bundle.facts)
    return name


def _partners(kinds: Array, chosen: Array, rng: np.random.Generator) -> Array:
    """Never a word itself, which would make a copy."""
    order = np.lexsort((rng.random(len(kinds)), kinds))
    following = np.empty_like(order)
    following[order] = np.roll(order, -1)
    others = (chosen + rng.integers(1, len(kinds), len(chosen))) % len(kinds)
    return np.where(rng.random(len(chosen)) < 0.8, following[chosen], others)


def _page(shard: Arrays, cuts: Array) -> Arrays:
    """One long line."""
    starts, lengths = cuts[:, ::2].ravel(), (cuts[:, 1::2] - cuts[:, ::2]).ravel()
    offsets = np.cumsum([0, *lengths])
    frames, separator = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths), -offsets[-1] % BLOCK + BLOCK
    across = np.arange(0, offsets[-1] + separator, BLOCK) * 2
    line = {"first": np.int32(0), "height": np.float32(40), "step_x": np.float32(2), "step_y": np.float32(0)}
    line |= {"scripts": np.int32(1), "brahmic_script": np.int32(0)}
    return {f"strips/{name}": np.array([value]) for name, value in line.items()} | {
        "codes": np.pad(shard["codes"][frames], ((0, separator), (0, 0))),
        "readings": np.pad(shard["readings"][frames], (0, separator)),
        "points": np.column_stack([across, np.full(len(across), 30)]).astype(np.uint16),
        "spans/first": offsets[:-1:2].astype(np.int32),
        "spans/end": offsets[2::2].astype(np.int32) - 1,
        "word_counts": np.array([len(cuts)], np.int32),
    }
