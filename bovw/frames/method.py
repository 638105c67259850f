"""The `frames` method, as the flows and the library see it."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from bovw.arrays import Array, Arrays, Named, Streamed
from bovw.frames import looks
from bovw.frames.adaptation import MOST_WORDS, fit_adaptation
from bovw.frames.encoder import Encoder
from bovw.frames.model import CALIBRATION, Model
from bovw.frames.readings import INSIDE_WORD, gap_costs
from bovw.frames.search import TapeEngine
from bovw.frames.spelling import light_tokens
from bovw.frames.tape import Tape, page_of, read_page
from bovw.frames.terms import letter_triples, visual_words
from bovw.layout.views import BLANK_SHEET, Sheet
from bovw.method import Size
from bovw.postings import rarity
from bovw.vocabulary import SAMPLES_A_LEAF, Spread, branching_for, train_vocabulary


class Frames:
    def __init__(self, encoder_file: bytes) -> None:
        self.encoder = Encoder(encoder_file)

    def extract(self, sheet: Sheet) -> Arrays:
        return read_page(sheet, self.encoder).arrays

    def page_of(self, shard: Arrays, number: int) -> Arrays:
        return page_of(shard, number)

    def fit(self, pages: Sequence[Named], size: Size, spread: Spread) -> Arrays:
        pages, rng = pages or [self.extract(BLANK_SHEET)], np.random.default_rng(0)
        codebook, branching = self.encoder.codebook, branching_for(size.words)
        triples, triples_before = letter_triples(Tape([pages]), light_tokens(self.encoder.tokens))[0][:2]
        adaptation = fit_adaptation([looks.decode(word, codebook) for word in _some_words(pages, rng)], looks.SIZE)
        inside = np.concatenate([page["codes"][gap_costs(page["readings"]) > INSIDE_WORD] for page in pages])
        rng.shuffle(inside.view(np.uint64).ravel())
        codes, decode = inside[: SAMPLES_A_LEAF * branching**2], partial(_decoded, codebook @ adaptation)
        vocabulary = train_vocabulary(codes, decode, branching, spread)
        postings = np.array([len(inside) / 2, triples_before[-1]]) + 1
        return vocabulary.named() | {
            "adaptation": adaptation,
            "word_weights": rarity(vocabulary.leaves_of(codes, decode), len(vocabulary)).astype(np.float16),
            "triples": triples,
            "triples_before": triples_before,
            "postings_a_word": postings / (sum(int(page["word_counts"][0]) for page in pages) + 1),
            "calibration": CALIBRATION,
        }

    def build(self, books: Sequence[Sequence[Named]], vocabulary: Arrays) -> Iterator[Streamed]:
        tape = Tape(books)
        yield tape.streamed()
        yield _letter_postings(tape, light_tokens(self.encoder.tokens))
        yield _look_postings(tape, Model(self.encoder, vocabulary))

    def open(self, vocabulary: Arrays) -> TapeEngine:
        return TapeEngine(Model(self.encoder, vocabulary))


def _decoded(codebook: Array, codes: Array) -> Array:
    """A kernel that travels to a worker is compiled again there. A plain function travels as its name."""
    return looks.decode(codes, codebook)


def _letter_postings(tape: Tape, light: Array) -> Streamed:
    triples, letters_before = letter_triples(tape, light)
    return {**triples.named("letter_postings"), "letters_before": letters_before}


def _look_postings(tape: Tape, model: Model) -> Streamed:
    words, misfit = visual_words(tape, model.codebook, model.vocabulary)
    return {**words.named("postings"), "misfit": np.array([misfit])}


def _some_words(pages: Sequence[Named], rng: np.random.Generator) -> list[Array]:
    """Return the codes of about twice as many words as adaptation takes, since it passes over the short ones."""
    share, words = 2 * MOST_WORDS / (sum(int(page["word_counts"][0]) for page in pages) + 1), []
    for page in pages:
        codes, spans = page["codes"], np.column_stack([page["spans/first"], page["spans/end"]])
        words += [codes[first:end].copy() for first, end in spans[rng.random(len(spans)) < share]]
    return [words[number] for number in rng.permutation(len(words))]
