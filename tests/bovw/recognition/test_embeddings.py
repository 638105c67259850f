import numpy as np

from bovw.layout.strips import Layout
from bovw.layout.views import View
from bovw.recognition import embeddings
from bovw.recognition.encoder import Encoder
from storage.encoders import shipped_encoder
from tests.support import printed

CODEBOOK = Encoder(shipped_encoder()).codebook


def test_codes_keep_most_of_an_embedding():
    strips = Layout(View.of(np.asarray(printed("library")[0]))).strips
    original = Encoder(shipped_encoder()).encode([strip.ink for strip in strips]).embeddings
    assert (original * embeddings.decode(embeddings.encode(original, CODEBOOK), CODEBOOK)).sum(axis=1).mean() > 0.9
