from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bovw.geometry import FRAME_STEP, STRIP_HEIGHT
from training.hands import distort, transcribe


@pytest.mark.parametrize(
    ("text", "tokens", "forms"),
    [
        ("Le roi, dit-il", " le roi dit-il ", " Aa aaa,aaa aa "),
        ("M^r de Sé=", " mr de se\u0301- ", " Aa aa Aaa  "),
        ("l’an 1742.", " l an 1742 ", " a'aa aaaa."),
    ],
)
def test_a_transcription_becomes_tokens_with_their_case_and_punctuation(text, tokens, forms):
    assert transcribe(text) == (tokens, forms)


@pytest.mark.parametrize("text", ["le [[roi]] dit", "le >grand< roi", "le xxx dit", "...", "王"])
def test_a_line_whose_ink_may_differ_from_its_text_is_left_out(text):
    assert transcribe(text) is None


@given(st.integers(0, 1000))
def test_a_distorted_strip_is_whole_frames_of_ink(seed):
    strip = np.zeros((STRIP_HEIGHT, 200), np.uint8)
    strip[12:28, 20:180:6] = 255
    ink = distort(strip, Random(seed))
    assert (len(ink), ink.shape[1] % FRAME_STEP) == (STRIP_HEIGHT, 0)
    assert 0 <= ink.min() < ink.max() <= 1
