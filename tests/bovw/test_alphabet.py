import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bovw.alphabet import TOKENS, fold, script_of, spell, unspell
from bovw.frames.readings import TOKEN_COUNT

WORDS = [
    "library", "λογος", "слово", "שלומ", "المدينة", "क्षत्रिय", "धर्म", "কিন্তু", "ਪੰਜਾਬੀ", "ગુજરાતી", "ଓଡିଆ", "தமிழ்",
    "పుస్తకం", "ಕನ್ನಡ", "മലയാളം", "കൊച്ചി",
]  # fmt: skip


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Library", "LIBRARY"),
        ("ſtraße", "strasse"),
        ("ﬁrst", "first"),
        ("λόγος", "ΛΟΓΟΣ"),
        ("ἀρχῇ", "αρχη"),
        ("\u0958लम", "क\u093cलम"),
        ("क्\u200dष", "क्ष"),
        ("അവൻ", "അവന്\u200d"),
        ("مَدِينَة", "مدينة"),
        ("كتـــاب", "کتاب"),
        ("أحمد", "احمد"),
        ("१९४७", "1947"),
    ],
)
def test_ways_to_type_a_word_have_one_spelling(one, other):
    assert spell(one) == spell(other)


@pytest.mark.parametrize("word", WORDS)
def test_words_are_spelled_in_tokens_and_back(word):
    assert set(spell(word)) <= set(TOKENS)
    assert fold(unspell(spell(word), script_of(word))) == fold(word)


@given(st.text(st.characters(max_codepoint=0x2000), max_size=12))
def test_normal_forms_fold_alike(text):
    assert fold(unicodedata.normalize("NFC", text)) == fold(unicodedata.normalize("NFD", text))


def test_tokens_are_distinct_and_fit_a_reading():
    assert len(set(TOKENS)) == len(TOKENS) <= TOKEN_COUNT
