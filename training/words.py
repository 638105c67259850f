"""Words to draw: from word lists, and random well-formed ones that keep the encoder from guessing."""

import unicodedata
from functools import cache
from itertools import accumulate
from random import Random

import regex
import wordfreq

from bovw.recognition.alphabet import BRAHMIC, SCRIPTS, TOKENS, spell
from training.folders import WORDS

_CONJUNCTS = """
क्क क्त क्त्य क्त्र क्त्व क्न क्म क्य क्र क्ल क्व क्ष क्ष्ण क्ष्म क्ष्य क्ष्व ख्य ग्द ग्ध ग्न ग्म ग्य ग्र ग्ल घ्न घ्र ङ्क ङ्क्ष ङ्ख ङ्ग ङ्घ च्च
च्छ च्छ्र च्य ज्ज ज्ज्व ज्ञ ज्य ज्र ज्व ञ्च ञ्छ ञ्ज ट्ट ट्य ठ्य ड्ग ड्ड ड्य ढ्य ण्ट ण्ठ ण्ड ण्ण ण्य त्क त्त त्त्य त्त्व त्थ त्न त्प त्म त्य
त्र त्र्य त्व त्स त्स्न त्स्य थ्य द्ग द्घ द्द द्ध द्ध्य द्ब द्भ द्म द्य द्र द्व द्व्य ध्न ध्म ध्य ध्र ध्व न्त न्त्य न्त्र न्थ न्द न्द्र न्ध न्न न्म न्य न्व
प्त प्न प्प प्य प्र प्ल प्स ब्ज ब्द ब्ध ब्र भ्य भ्र म्न म्प म्ब म्भ म्म म्य म्ल य्य र्क र्ग र्ण र्त र्थ र्द र्ध र्ध्व र्म र्य र्व र्श र्ष र्ह
ल्क ल्प ल्म ल्य ल्ल व्य व्र श्च श्न श्म श्य श्र श्ल श्व ष्क ष्ट ष्ट्य ष्ट्र ष्ठ ष्ण ष्प ष्म ष्य ष्व स्क स्त स्त्य स्त्र स्थ स्न स्प स्फ स्म स्य स्र स्व
ह्ण ह्न ह्म ह्य ह्र ह्ल ह्व
""".split()  # noqa: SIM905
_CONSONANTS = "कखगघङचछजझञटठडढणतथदधनऩपफबभमयरऱलळऴवशषसह\u095c"
_VOWELS = "अआइईउऊऋऎएऐऒओऔऑऽऌॠॡ"
_VOWEL_SIGNS = ["", "", "", "", *"ाािीुूृॄॆेेैॊोौॉ"]
_ZEROS = {"Arabic": "٠٠۰0"} | {script: chr(0x966 + 0x80 * n) + "0" for n, script in enumerate(BRAHMIC)}
_KNOWN = frozenset(TOKENS[3:])


def pick_word(rng: Random, script: str, language: str | None) -> str:
    if language is None:
        return "".join(rng.choices(_letters(script), k=rng.randint(2, 7)))
    chance = rng.random()
    if chance < 0.07:
        return pick_number(rng, script)
    words, odds = _word_list(script, language)
    if chance > 0.18:
        return _in_old_spelling(rng, rng.choices(words, cum_weights=odds)[0], language)
    if script in BRAHMIC:
        word = "".join(_syllable(rng, script, first=n == 0) for n in range(rng.randint(1, 4)))
        shift = 0x80 * BRAHMIC.index(script)
        return word + "".join(chr(ord(letter) + shift) for letter in rng.choice("कतदनमरलस") + "्") * (rng.random() < 0.2)
    return "".join(rng.choices(_letters(script, language), k=rng.randint(2, 7)))


def pick_number(rng: Random, script: str) -> str:
    zero = ord(rng.choice(_ZEROS.get(script, "0")))
    digits = str(rng.randint(1000, 2030)) if rng.random() < 0.2 else rng.choices("0123456789", k=rng.randint(1, 4))
    return "".join(chr(zero + int(digit)) for digit in digits)


def near_miss(rng: Random, word: str, script: str, language: str) -> str:
    """Change, drop or add one letter. Beside the word itself, this teaches that every letter counts."""
    place = rng.choice([n for n, letter in enumerate(word) if letter.isalpha()] or [0])
    if script in BRAHMIC:
        letter = chr(ord(rng.choice("कगचजटतदनपबमयरलवस")) + 0x80 * BRAHMIC.index(script))
        return word[:place] + letter + word[place + 1 :] if unicodedata.name(letter, "") else word
    letter = rng.choice(rng.choice(_word_list(script, language)[0]).replace("\u0301", ""))
    change = rng.choice([letter, letter, letter + word[place], "" if len(word) > 2 else letter])
    return word[:place] + change + word[place + 1 :] if letter.isalpha() else word


def _in_old_spelling(rng: Random, word: str, language: str) -> str:
    """Spell some words roughly as old books do, so that their letters are seen in likely places."""
    if language in ("ru", "rus") and rng.random() < 0.4:
        word = regex.sub("и(?=[аеиоуыэюяй])", "і", regex.sub("(?<=[бвгджзклмнпрстфхцчшщ])$", "ъ", word))
        word = regex.sub("е", lambda _: rng.choice("ееѣ"), word).replace("ф", rng.choice("фѳ"))
        return word.replace("и", "ѵ", 1) if rng.random() < 0.02 else word
    if language in ("de", "lat") and rng.random() < 0.2:
        return regex.sub("^u", "v", word.replace("v", "u"))
    if language == "de" and rng.random() < 0.2:
        return regex.sub("^t", "th", regex.sub("s$", "ß", word)).replace("ei", "ey")
    return word


def is_readable(word: str) -> bool:
    return bool(spell(word)) and _KNOWN.issuperset(spell(word))


@cache
def _word_list(script: str, language: str) -> tuple[list[str], list[float]]:
    """Two-letter codes are wordfreq's lists. The others have no counts, so short words get better odds."""
    if len(language) == 2:
        odds = {word: share**0.7 for word, share in wordfreq.get_frequency_dict(language, "small").items()}
    else:
        listed = (WORDS / f"{language}.txt").read_text(errors="ignore").lower().split()
        odds = {word: 0.72 ** max(len(word), 3) for word in listed}
    well_formed = regex.compile(rf"(?=\p{{L}})[\p{{{script}}}&&[\p{{L}}\p{{M}}]]{{1,18}}", regex.V1)
    words = [word for word in odds if well_formed.fullmatch(word)]
    return words, list(accumulate(odds[word] for word in words))


@cache
def _letters(script: str, language: str | None = None) -> str:
    if language:
        common = "".join(_word_list(script, language)[0][::7])
        return "".join(letter for letter in sorted(set(common)) if common.count(letter) > len(common) / 2000)
    assert script not in SCRIPTS
    return "".join(regex.findall(rf"(?=[\p{{Ll}}\p{{Lo}}])\p{{{script}}}", "".join(map(chr, range(0x2000)))))[:40]


def _syllable(rng: Random, script: str, first: bool) -> str:
    shift = 0x80 * BRAHMIC.index(script)
    while True:
        if first and rng.random() < 0.25:
            syllable = rng.choice(_VOWELS)
        else:
            syllable = rng.choice(_CONJUNCTS if rng.random() < 0.4 else _CONSONANTS) + rng.choice(_VOWEL_SIGNS)
        syllable += rng.choices(["", "ं", "ः", "ँ"], [40, 4, 2, 2])[0]
        moved = "".join(chr(ord(letter) + shift) for letter in syllable)
        if all(unicodedata.name(letter, "") for letter in moved):
            return moved
