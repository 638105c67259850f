"""The `frames` method, as the flows and the library see it."""

from collections.abc import Sequence

import numpy as np

from bovw.arrays import Arrays, Box
from bovw.frames import looks
from bovw.frames.adaptation import MOST_WORDS, fit_adaptation
from bovw.frames.encoder import Encoder
from bovw.frames.model import CALIBRATION, Model
from bovw.frames.readings import INSIDE_WORD, gap_costs
from bovw.frames.search import TapeSearcher
from bovw.frames.shard import TapeShard
from bovw.frames.spelling import light_tokens
from bovw.frames.tape import join_books, page_of, read_page
from bovw.frames.terms import letter_pairs, visual_words
from bovw.layout.views import View
from bovw.method import ShardArrays
from bovw.postings import invert, rarity
from bovw.vocabulary import SAMPLES_A_LEAF, Spread, branching_for, train_vocabulary


class Frames:
    def __init__(self, encoder_file: bytes) -> None:
        self.encoder = Encoder(encoder_file)

    def extract(self, page: View, boxes: Sequence[Box], pixel_aspect: float) -> Arrays:
        return read_page(page, boxes, pixel_aspect, self.encoder)

    def page_of(self, shard: Arrays, number: int) -> Arrays:
        return page_of(shard, number)

    def fit(self, pages: Sequence[Arrays], words: int, spread: Spread) -> Arrays:
        pages = pages or [self.extract(View.of(np.zeros((1, 1), np.uint8)), (), 1)]
        tape, rng, tokens = join_books([pages]), np.random.default_rng(0), self.encoder.tokens
        codes, codebook = tape["codes"], self.encoder.codebook
        spans = rng.permutation(np.column_stack([tape["spans/first"], tape["spans/end"]]))[: 2 * MOST_WORDS]
        adaptation = fit_adaptation(
            [looks.decode(codes[first:end], codebook) for first, end in spans], codebook.shape[2]
        )
        branching = branching_for(words)
        frames = rng.permutation(np.flatnonzero(gap_costs(tape["readings"]) > INSIDE_WORD))
        sample = looks.decode(codes[frames[: SAMPLES_A_LEAF * branching**2]], codebook @ adaptation)
        vocabulary = train_vocabulary(sample, branching, spread)
        pairs = letter_pairs(tape["readings"], light_tokens(tokens), len(tokens))
        return {
            "branches": vocabulary.branches,
            "leaves": vocabulary.leaves.astype(np.float16),
            "adaptation": adaptation,
            "word_weights": rarity(vocabulary.nearest(sample, 1, 1)[0][:, 0], len(vocabulary)).astype(np.float16),
            "pair_weights": rarity(pairs.terms, len(tokens) ** 2).astype(np.float16),
            "calibration": CALIBRATION,
        }

    def build(self, books: Sequence[Sequence[Arrays]], vocabulary: Arrays) -> Arrays:
        model, tape = Model(self.encoder, vocabulary), join_books(books)
        pairs = letter_pairs(tape["readings"], model.light, len(self.encoder.tokens))
        *words, misfit = visual_words(tape["codes"], tape["readings"], model.codebook, model.vocabulary)
        for name, (terms, positions), count in (
            ("postings", words, len(model.vocabulary)),
            ("pair_postings", pairs[:2], len(model.pair_weights)),
        ):
            starts, tape[f"{name}/position"] = invert(terms, positions, count)
            tape[f"{name}/term"] = np.repeat(np.arange(count, dtype=np.int32), np.diff(starts))
            tape[f"{name}_starts"] = starts
        return tape | {"letters_before": pairs.letters_before, "misfit": np.array([misfit])}

    def open(self, vocabulary: Arrays, shards: Sequence[ShardArrays]) -> TapeSearcher:
        model = Model(self.encoder, vocabulary)
        return TapeSearcher(model, [TapeShard(shard, model) for shard in shards])
