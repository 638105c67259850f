import json
import unicodedata

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from bovw.recognition.alphabet import TOKENS, fold, script_of, spell, unspell
from bovw.recognition.posteriors import TOKEN_COUNT
from tests.support import npm_package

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


LANGUAGES = """en de fr es it pt nl ca pl cs sk sl hr hu ro tr vi sv da no fi is et lv lt el ru uk be bg sr mk
ar fa ur he yi hi mr ne sa bn as pa gu or ta te kn ml""".split()  # noqa: SIM905


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_alphabet_has_the_letters_that_cldr_gives_a_language(language):
    characters = json.loads((npm_package("cldr-misc-full") / "main" / language / "characters.json").read_text())
    exemplars = characters["main"][language]["characters"]["exemplarCharacters"]
    letters = regex.findall(r"[\p{L}\p{M}]+", regex.sub(r"\\u[0-9A-F]{4}", " ", exemplars))
    # A mark is spelled by the rules of the letter that bears it.
    base = next(letter for letter in letters if letter.isalpha())
    assert [letter for letter in letters if not set(spell(base + letter)) <= set(TOKENS)] == []
