"""What one might run instead over the same words: FAISS on a vector for each, and tantivy on their readings."""

from collections.abc import Iterator

import faiss
import numpy as np
import tantivy

from bovw.arrays import Array, unit
from bovw.index.positions import PageMap, boxes_of
from bovw.recognition import embeddings
from bovw.recognition.encoder import Encoder
from bovw.recognition.posteriors import letters_in
from storage.encoders import shipped_encoder
from storage.index.catalogue import Catalogue

_BINS, _SIZE, _CHUNK = 8, 128, 20_000
Place = tuple[str, int, Array]


class Peers:
    def __init__(self, catalogue: Catalogue) -> None:
        faiss.omp_set_num_threads(1)
        encoder, self.places, vectors = Encoder(shipped_encoder()), list[Place](), []
        schema = tantivy.SchemaBuilder().add_text_field("reading").add_integer_field("row", stored=True).build()
        self._text = tantivy.Index(schema)
        writer, reduce = self._text.writer(num_threads=1), faiss.PCAMatrix(_BINS * embeddings.SIZE, _SIZE)
        for shard in catalogue.shards:
            arrays = shard.bundle.arrays()
            spans = np.column_stack([arrays["spans/first"], arrays["spans/end"]]).astype(np.int64)
            pages = np.searchsorted(arrays["page_starts"], spans[:, 0], side="right") - 1
            for (first, end), page, box in zip(spans, pages, boxes_of(spans, PageMap.of(arrays))[0], strict=True):
                reading = "".join(encoder.tokens[token] for token in letters_in(arrays["readings"][first:end]))
                writer.add_document(tantivy.Document(reading=reading, row=len(self.places)))
                book = shard.books[shard.pages[page].book]
                self.places.append((book.name, page - book.first_page + 1, box[:4]))
            for pooled in _pooled(arrays["codes"], spans, encoder.codebook):
                if not reduce.is_trained:
                    reduce.train(pooled)
                vectors.append(unit(reduce.apply(pooled)))
        writer.commit()
        self._text.reload()
        self.vectors, self._searcher = np.vstack(vectors), self._text.searcher()
        self.exact = faiss.IndexFlatIP(_SIZE)
        self.exact.add(self.vectors)
        self.approximate = faiss.index_factory(_SIZE, f"IVF{int(len(self.vectors) ** 0.5)},PQ32np")
        self.approximate.train(self.vectors[:: len(self.vectors) // 45_000])
        self.approximate.add(self.vectors)
        self.approximate.nprobe = 16

    def like(self, index: faiss.Index, row: int, top: int) -> list[Place]:
        return [self.places[other] for other in index.search(self.vectors[row : row + 1], top)[1][0]]

    def fuzzy(self, word: str, top: int) -> list[Place]:
        """Exact readings go first, then those one edit away, then two."""
        queries = (tantivy.Query.fuzzy_term_query(self._text.schema, "reading", word, edits) for edits in range(3))
        either = tantivy.Query.boolean_query([(tantivy.Occur.Should, query) for query in queries])
        hits = self._searcher.search(either, top, count=False).hits
        return [self.places[self._searcher.doc(address)["row"][0]] for _, address in hits]


def _pooled(codes: Array, spans: Array, codebook: Array) -> Iterator[Array]:
    """Average each word's embeddings in a few bins."""
    for chunk in np.array_split(spans, len(spans) // _CHUNK + 1):
        sums = np.cumsum(
            np.pad(embeddings.decode(codes[chunk[0, 0] : chunk[-1, 1] + 1].copy(), codebook), ((1, 0), (0, 0))), 0
        )
        edges = np.linspace(*(chunk - chunk[0, 0]).T, _BINS + 1).T
        yield unit(sums[np.ceil(edges[:, 1:]).astype(int)] - sums[edges[:, :-1].astype(int)]).reshape(len(chunk), -1)
