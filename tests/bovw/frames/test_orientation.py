from bovw.frames import orientation
from bovw.frames.encoder import Encoder
from bovw.layout.views import Sheet, View
from storage.encoders import shipped_encoder
from tests.support import press


def test_a_page_of_one_plain_word_is_not_tried_sideways(monkeypatch):
    monkeypatch.delattr(orientation, "sideways_odds")
    page = next(press().print(["book"]))
    read = orientation.read_upright(Sheet(View.of(page.pixels)), Encoder(shipped_encoder()))
    assert 0 < read.legibility < 0.4
    assert len(read.layout.strips) == 1
