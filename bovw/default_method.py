"""The method `frames`, as the flows and the library see it."""

from collections.abc import Iterator, Sequence

from bovw.arrays import Arrays, Named
from bovw.index import schema
from bovw.index.extraction import extract_page
from bovw.index.model import Model, fit_model
from bovw.index.sequence import FrameSequence, page_of
from bovw.index.terms import letter_triples, visual_words
from bovw.index.vocabulary import ParallelMap
from bovw.layout.views import BLANK_PAGE, PageImage
from bovw.method import ShardPart, Size
from bovw.recognition.encoder import Encoder
from bovw.search.engine import FrameEngine


class FrameMethod:
    def __init__(self, encoder_file: bytes) -> None:
        self.encoder = Encoder(encoder_file)

    def extract(self, image: PageImage) -> Arrays:
        return extract_page(image, self.encoder).arrays

    def page_of(self, shard: Arrays, number: int) -> Arrays:
        return page_of(shard, number)

    def fit(self, pages: Sequence[Named], size: Size, spread: ParallelMap) -> Arrays:
        return fit_model(self.encoder, pages or [self.extract(BLANK_PAGE)], size.words, spread)

    def build(self, books: Sequence[Sequence[Named]], vocabulary: Arrays) -> Iterator[ShardPart]:
        frames = FrameSequence(books)
        yield ShardPart(frames.streamed())
        yield self._letter_postings(frames)
        yield self._visual_postings(frames, Model(self.encoder, vocabulary))

    def open(self, vocabulary: Arrays) -> FrameEngine:
        return FrameEngine(Model(self.encoder, vocabulary))

    def _letter_postings(self, frames: FrameSequence) -> ShardPart:
        postings, letters_before = letter_triples(frames, self.encoder.light_tokens)
        return ShardPart(
            {**postings.named(schema.LETTER_POSTINGS), **schema.stored({schema.LETTERS_BEFORE: letters_before})}
        )

    def _visual_postings(self, frames: FrameSequence, model: Model) -> ShardPart:
        postings, misfit = visual_words(frames, model.codebook, model.vocabulary)
        return ShardPart(postings.named(schema.VISUAL_POSTINGS), misfit)
