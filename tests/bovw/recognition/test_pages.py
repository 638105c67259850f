import random

import cv2
import numpy as np
import pytest

from bovw.layout.ink import find_ink
from bovw.layout.views import PageImage, View
from bovw.recognition import pages
from bovw.recognition.encoder import Encoder
from bovw.recognition.posteriors import letters_in
from storage.encoders import shipped_encoder
from tests.support import FILLER, typesetter

ENCODER = Encoder(shipped_encoder())
PAGE = next(typesetter(height=900).print(random.Random(0).choices(FILLER, k=300)))


def read(pixels):
    return pages.recognise(PageImage(View.of(pixels)), ENCODER)


def share_read(pixels):
    words = "".join(ENCODER.tokens[token] for token in letters_in(read(pixels).frames.posteriors)).split()
    return sum(word in FILLER for word in words) / len(PAGE.words)


@pytest.fixture
def as_handwriting(monkeypatch):
    monkeypatch.setattr(pages, "PLAINLY_PRINT", 2)


def test_plain_print_never_loads_the_large_network():
    encoder = Encoder(shipped_encoder())
    assert not pages.recognise(PageImage(View.of(PAGE.pixels)), encoder).by_hand
    assert "_large" not in vars(encoder)


def test_both_networks_give_the_same_embeddings():
    strips = [strip.ink for strip in read(PAGE.pixels).layout.strips]
    assert np.array_equal(ENCODER.encode(strips).embeddings, ENCODER.encode(strips, by_hand=True).embeddings)


def test_a_narrow_hand_is_given_more_frames():
    strips = [strip.ink for strip in read(PAGE.pixels).layout.strips[:4]]
    narrow = [cv2.resize(ink, (ink.shape[1] // 32 * 20, len(ink)), interpolation=cv2.INTER_AREA) for ink in strips]
    assert ENCODER.stretch_for(narrow) / ENCODER.stretch_for(strips) == pytest.approx(32 / 20, rel=0.25)


def test_faint_writing_is_read_beside_black_ornaments(as_handwriting):
    faint = (225 - (225 - PAGE.pixels.astype(float)) * 0.22).astype(np.uint8)
    page = np.pad(faint, ((120, 0), (0, 0)), constant_values=225)
    for x in range(20, page.shape[1] - 20, 16):
        page[20:100, x : x + 8] = 0
    assert share_read(page) > 0.9


def test_strokes_of_a_hand_outlast_the_rules_that_they_cross():
    squared = PAGE.pixels.copy()
    for offset in range(2):
        squared[:, offset::30] = np.minimum(squared[:, offset::30], 160)
    plain, ruled = (find_ink(pixels, by_hand=True).pixels for pixels in (PAGE.pixels, squared))
    assert (ruled > 200).mean() == pytest.approx((plain > 200).mean(), rel=0.15)
