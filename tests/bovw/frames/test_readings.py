import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bovw.alphabet import BLANK, TOKENS
from bovw.frames import readings
from bovw.frames.spelling import spell_query


def tape_of(text):
    """Readings that are sure of each letter, with a blank after it."""
    tokens = [TOKENS.index(token) for letter in f" {text} " for token in (letter, " " if letter == " " else BLANK)]
    logits = np.full((len(tokens), len(TOKENS)), -20, np.float32)
    logits[np.arange(len(tokens)), tokens] = 20
    return readings.pack(logits)[0]


def cost(query, text):
    return float(readings.match(tape_of(text), *spell_query(query, TOKENS).chain, False, False)[0].min())


@given(st.integers(0, 1000))
def test_packing_keeps_the_likeliest_token(seed):
    logits = np.random.default_rng(seed).normal(size=(30, len(TOKENS))).astype(np.float32)
    winners = np.random.default_rng(seed).choice([0, 1, *range(3, len(TOKENS))], 30)
    logits[np.arange(30), winners] += 9
    assert readings.best_path(readings.pack(logits)[0])[0].tolist() == winners.tolist()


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
