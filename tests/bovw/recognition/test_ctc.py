import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bovw.recognition import ctc, posteriors
from bovw.recognition.alphabet import BLANK, TOKENS
from bovw.search.spelling import spell_query


def posteriors_of(text):
    """Posteriors that are sure of each letter, with a blank after it."""
    tokens = [TOKENS.index(token) for letter in f" {text} " for token in (letter, " " if letter == " " else BLANK)]
    logits = np.full((len(tokens), len(TOKENS)), -20, np.float32)
    logits[np.arange(len(tokens)), tokens] = 20
    return posteriors.pack(logits)[0]


def cost(query, text):
    return float(ctc.match(posteriors_of(text), spell_query(query, TOKENS).chain, False, False)[0].min())


@given(st.text("abcde", min_size=1, max_size=10))
def test_a_word_matches_itself_for_nothing(word):
    assert cost(word, f"xyz {word} zyx") == 0


@pytest.mark.parametrize("text", ["garten", "garen", "gardeen", "gardens"])
def test_one_wrong_missing_or_extra_letter_has_a_bounded_cost(text):
    assert 5 < cost("garden", text) < 12


@pytest.mark.parametrize(
    ("query", "matches"),
    [("govern*", True), ("*ment", True), ("*vern*", True), ("g*t", True), ("the government", True), ("govern", False),
     ("*vern", False), ("the*ment", False)],
)  # fmt: skip
def test_wildcards_stay_within_a_word(query, matches):
    assert (cost(query, "the government") < 1) == matches


def test_a_latin_word_with_an_indic_ending_needs_no_font():
    assert len(spell_query("DNAಗೆ", TOKENS).letters) == len(" dnaಗೆ ")
