from bovw.layout.views import PageImage, View
from bovw.recognition import orientation
from bovw.recognition.encoder import Encoder
from storage.encoders import shipped_encoder
from tests.support import typesetter


def test_a_page_of_one_plain_word_is_not_tried_sideways(monkeypatch):
    monkeypatch.delattr(orientation, "sideways_odds")
    page = next(typesetter().print(["book"]))
    read = orientation.read_upright(PageImage(View.of(page.pixels)), Encoder(shipped_encoder()))
    assert 0 < read.legibility < 0.4
    assert len(read.layout.strips) == 1
