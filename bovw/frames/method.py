"""The `frames` method, as the flows and the library see it."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from bovw.arrays import Array, Arrays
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

    def fit(self, pages: Sequence[Arrays], size: Size, spread: Spread) -> Arrays:
        tape, rng = Tape([pages or [self.extract(BLANK_SHEET)]]), np.random.default_rng(0)
        triples = letter_triples(tape, light_tokens(self.encoder.tokens))[0]
        frames = rng.permutation(np.flatnonzero(gap_costs(tape["readings"]) > INSIDE_WORD).astype(np.int32))
        codes, codebook, branching = tape["codes"], self.encoder.codebook, branching_for(size.words)
        spans = rng.permutation(np.column_stack([tape["spans/first"], tape["spans/end"]]))[: 2 * MOST_WORDS]
        adaptation = fit_adaptation([looks.decode(codes[first:end], codebook) for first, end in spans], looks.SIZE)
        codes, decode = (
            codes[frames[: SAMPLES_A_LEAF * branching**2]],
            partial(looks.decode, codebook=codebook @ adaptation),
        )
        vocabulary = train_vocabulary(codes, decode, branching, spread)
        postings = np.array([len(frames) / 2, len(triples.positions)]) + 1
        return vocabulary.named() | {
            "adaptation": adaptation,
            "word_weights": rarity(vocabulary.leaves_of(codes, decode), len(vocabulary)).astype(np.float16),
            "triples": triples.terms,
            "triples_before": triples.starts,
            "postings_a_word": postings / (tape["word_counts"].sum() + 1),
            "calibration": CALIBRATION,
        }

    def build(self, books: Sequence[Sequence[Arrays]], vocabulary: Arrays) -> Mapping[str, Array]:
        model, tape = Model(self.encoder, vocabulary), Tape(books)
        triples, letters_before = letter_triples(tape, model.light)
        words, misfit = visual_words(tape, model.codebook, model.vocabulary)
        made = {"letters_before": letters_before, "misfit": np.array([misfit])}
        return ChainMap(made | words.named("postings") | triples.named("letter_postings"), tape)  # type: ignore[arg-type]

    def open(self, vocabulary: Arrays) -> TapeEngine:
        return TapeEngine(Model(self.encoder, vocabulary))
