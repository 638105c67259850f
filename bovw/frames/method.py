"""The `frames` method, as the flows and the library see it."""

from collections.abc import Sequence

import numpy as np

from bovw.arrays import Arrays
from bovw.frames import looks
from bovw.frames.adaptation import MOST_WORDS, fit_adaptation
from bovw.frames.encoder import Encoder
from bovw.frames.model import CALIBRATION, Model
from bovw.frames.readings import INSIDE_WORD, gap_costs
from bovw.frames.search import TapeEngine
from bovw.frames.spelling import light_tokens
from bovw.frames.tape import join_books, page_of, read_page
from bovw.frames.terms import letter_triples, visual_words
from bovw.layout.views import BLANK_SHEET, Sheet
from bovw.method import Size
from bovw.postings import invert, rarity
from bovw.vocabulary import SAMPLES_A_LEAF, Spread, branching_for, train_vocabulary


class Frames:
    def __init__(self, encoder_file: bytes) -> None:
        self.encoder = Encoder(encoder_file)

    def extract(self, sheet: Sheet) -> Arrays:
        return read_page(sheet, self.encoder).arrays

    def page_of(self, shard: Arrays, number: int) -> Arrays:
        return page_of(shard, number)

    def fit(self, pages: Sequence[Arrays], size: Size, spread: Spread) -> Arrays:
        pages = pages or [self.extract(BLANK_SHEET)]
        tape, rng, tokens = join_books([pages]), np.random.default_rng(0), self.encoder.tokens
        codes, codebook = tape["codes"], self.encoder.codebook
        spans = rng.permutation(np.column_stack([tape["spans/first"], tape["spans/end"]]))[: 2 * MOST_WORDS]
        adaptation = fit_adaptation(
            [looks.decode(codes[first:end], codebook) for first, end in spans], codebook.shape[2]
        )
        branching = branching_for(size.words)
        frames = rng.permutation(np.flatnonzero(gap_costs(tape["readings"]) > INSIDE_WORD))
        sample = looks.decode(codes[frames[: SAMPLES_A_LEAF * branching**2]], codebook @ adaptation)
        vocabulary = train_vocabulary(sample, branching, spread)
        triples = invert(*letter_triples(tape["readings"], light_tokens(tokens))[:2])
        postings = np.array([len(frames) / 2, len(triples.positions)]) + 1
        return vocabulary.named() | {
            "adaptation": adaptation,
            "word_weights": rarity(vocabulary.nearest(sample, 1, 1)[0][:, 0], len(vocabulary)).astype(np.float16),
            "triples": triples.terms,
            "triples_before": triples.starts,
            "postings_a_word": postings / (tape["word_counts"].sum() + 1),
            "calibration": CALIBRATION,
        }

    def build(self, books: Sequence[Sequence[Arrays]], vocabulary: Arrays) -> Arrays:
        model, tape = Model(self.encoder, vocabulary), join_books(books)
        triples = letter_triples(tape["readings"], model.light)
        terms, frames, misfit = visual_words(tape["codes"], tape["readings"], model.codebook, model.vocabulary)
        tape |= invert(terms, frames).named("postings") | invert(*triples[:2]).named("letter_postings")
        return tape | {"letters_before": triples.letters_before, "misfit": np.array([misfit])}

    def open(self, vocabulary: Arrays) -> TapeEngine:
        return TapeEngine(Model(self.encoder, vocabulary))
