import numpy as np

from bovw.index import schema
from bovw.index.extraction import extract_page
from bovw.index.sequence import FrameSequence, page_of
from bovw.layout.views import PageImage, View
from bovw.recognition.encoder import Encoder
from storage.encoders import shipped_encoder
from tests.support import ROOT, printed


def test_the_manual_lists_each_field_as_it_is_declared():
    manual = (ROOT / "docs" / "index-format.md").read_text()
    for field in schema.SHARD_FIELDS:
        assert f"| `{field.name}` | {field.dtype} | {field.row} | {field.meaning} |" in manual


def test_a_shard_holds_each_field_in_its_type(demo):
    arrays = demo.view.catalogue.shards[0].bundle.arrays()
    assert [field.of(arrays).dtype for field in schema.SHARD_FIELDS] == [field.dtype for field in schema.SHARD_FIELDS]


def test_pages_come_out_of_a_shard_as_they_went_in():
    encoder, pages = Encoder(shipped_encoder()), []
    for image, box in (printed("elephant", seed) for seed in range(3)):
        pages.append(extract_page(PageImage(View.of(np.asarray(image)), [box] * (len(pages) % 2)), encoder).arrays)
    streamed = FrameSequence([pages[:2], pages[2:]]).streamed()
    shard = {name: rows if isinstance(rows, np.ndarray) else np.concatenate([*rows]) for name, rows in streamed.items()}
    for number, page in enumerate(pages):
        np.testing.assert_equal(page_of(shard, number), page)
