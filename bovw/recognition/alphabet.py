"""Text as the encoder reads it: one spelling for each word, in tokens that follow the ink left to right.

The nine Brahmic scripts share tokens by their offset in the Unicode block. A consonant joined to the one
before it is one token, since a stack of them is narrower than its count of code points.
"""

import unicodedata
from functools import lru_cache

import regex

BLANK, SPACE, HYPHEN = "∅", " ", "-"
"""Between two letters, between two words (punctuation included), and on a hyphen."""

BRAHMIC = (
    "Devanagari", "Bengali", "Gurmukhi", "Gujarati", "Oriya", "Tamil", "Telugu", "Kannada", "Malayalam",
)  # fmt: skip
SCRIPTS = ("Latin", "Greek", "Cyrillic", "Arabic", "Hebrew", *BRAHMIC)
RIGHT_TO_LEFT = ("Arabic", "Hebrew")
HYPHENS = "-‐‑⸗¬\u00ad"

_FIRST_BLOCK, _BLOCK = 0x900, 0x80
_VIRAMA, _REPHA = "\u094d", "\ue080"
_JOINED_SHIFT = 0xE000 - _FIRST_BLOCK


def _span(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


_CONSONANTS = _span(0x915, 0x939)
ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u0309\u030a\u030b\u030c\u031b\u0323\u0327\u0328"
LIGHT_MARKS = ACCENTS + "\u093c\u0654"
"""Tokens that readers often leave out, so that their lack costs little: accents, nukta, hamza."""

TOKENS = (
    BLANK + SPACE + HYPHEN + "0123456789"
    + _span(0x61, 0x7A) + "øðþłđıħŋ" + "ꝑꝓꝗꝯꝵ" + LIGHT_MARKS
    + _span(0x3B1, 0x3C1) + _span(0x3C3, 0x3C9)
    + _span(0x430, 0x438) + _span(0x43A, 0x44F) + "ієґђјљњћџѕ" + "ѣѳѵ"
    + "ءابةتثجحخدذرزسشصضطظعغفقكلمنهوي" + "پچژگٹڈڑںھے"
    + "אבגדהוזחטיכלמנסעפצקרשת"
    + _span(0x901, 0x903) + _span(0x905, 0x914) + _CONSONANTS + _span(0x93D, 0x94D)
    + "\u0950\u0955\u0956\u0957\u095c" + _span(0x95F, 0x963) + _span(0x970, 0x974)
    + "".join(chr(ord(letter) + _JOINED_SHIFT) for letter in _CONSONANTS + "\u095f") + _REPHA
)  # fmt: skip

SMALL, CAPITAL = "a", "A"
FORMS = SMALL + CAPITAL + SPACE + ",.;:?!'\"()[]/—&*§=·⁊।॥،؛؟۔«»"
"""What search ignores and a transcription needs: a letter's case, and the mark that stands in a gap."""

_VARIANTS = str.maketrans(
    {"æ": "ae", "œ": "oe", "ꝛ": "r", "\u0364": "\u0308", "ৎ": "ত্", "ൎ": "ര്"}
    | {"\u0326": "\u0327", "װ": "וו", "ױ": "וי", "ײ": "יי"}
    | {chillu: f"{base}്" for chillu, base in zip("ൺൻർൽൾൿ", "ണനരലളക", strict=True)}
    | dict(zip("ٱىیکہۂۃەךםןףץ", "اييكههةهכמנפצ", strict=True))
)
_IGNORED = regex.compile(
    r"[\p{Cf}\u0640\u064b-\u0653\u0655-\u065f\u0670\u06d6-\u06ed\u0951-\u0954]"
    r"|(?<=\p{Greek}|\p{Hebrew})\p{Mn}+|(?<=ا\p{Mn}*)\u0654|(?<=\p{Cyrillic})[\u0300\u0301]|[\u0345ʼʻ]"
)
_SCRIPT = regex.compile("|".join(rf"(\p{{{script}}})" for script in SCRIPTS))
_TO_SHARED = {point: _FIRST_BLOCK + point % _BLOCK for point in range(_FIRST_BLOCK, _FIRST_BLOCK + _BLOCK * 9)}
CONSONANT = f"[{_CONSONANTS}\u095f]"
_JOINED = regex.compile(f"{_VIRAMA}({CONSONANT})")
STACK = f"{CONSONANT}[\u093c\ue000-\ue07f]*"
_SIGNS = "[\u093e-\u094c\u0955-\u0957]*"
_WITH_REPHA = ("Devanagari", "Bengali", "Gujarati", "Oriya", "Kannada")
DRAWN_FIRST = {
    "Devanagari": "ि", "Gurmukhi": "ि", "Gujarati": "ि", "Bengali": "िेै",
    "Oriya": "े", "Tamil": "ॆेै", "Malayalam": "ॆेै",
}  # fmt: skip


def fold(text: str) -> str:
    """Return the one spelling shared by all ways to type `text`. Punctuation and spaces stay."""
    letters = _IGNORED.sub("", unicodedata.normalize("NFKD", text)).casefold().translate(_VARIANTS)
    letters = regex.sub(r"\d", lambda digit: str(unicodedata.digit(digit[0])), letters)
    return unicodedata.normalize("NFD", letters)


@lru_cache(maxsize=1 << 12)
def script_of(text: str) -> str | None:
    """Name the script of the first letter that belongs to one of `SCRIPTS`."""
    found = _SCRIPT.search(text)
    return SCRIPTS[found.lastindex - 1] if found and found.lastindex else None


@lru_cache(maxsize=1 << 17)
def spell(word: str) -> str:
    """Return the tokens of one word, left to right. Letters that have no token stay as they are."""
    letters = regex.sub(r"[^\p{L}\p{M}\p{N}-]", SPACE, fold(regex.sub(f"[{HYPHENS}]", HYPHEN, word)))
    script = script_of(letters)
    if script in RIGHT_TO_LEFT:
        return _mirror(letters)
    if script not in BRAHMIC:
        return letters
    tokens = letters.translate(_TO_SHARED)
    if script in _WITH_REPHA:
        repha = f"(?<!{_VIRAMA})र{_VIRAMA}({CONSONANT}\u093c?(?:{_VIRAMA}{CONSONANT}\u093c?)*{_SIGNS})"
        tokens = regex.sub(repha, rf"\1{_REPHA}", tokens)
    if script != "Tamil":
        tokens = _JOINED.sub(lambda found: joined(found[1]), tokens)
    if script in DRAWN_FIRST:
        tokens = regex.sub(f"({STACK})([{DRAWN_FIRST[script]}])", r"\2\1", tokens)
    return tokens


@lru_cache(maxsize=1 << 16)
def unspell(tokens: str, script: str) -> str:
    """Turn tokens back into text. `script` says which Brahmic script the shared tokens stand for."""
    if script_of(tokens) in RIGHT_TO_LEFT:
        tokens = _mirror(tokens)
    if script in DRAWN_FIRST:
        tokens = regex.sub(f"([{DRAWN_FIRST[script]}])({STACK})", r"\2\1", tokens)
    tokens = regex.sub(f"({STACK}{_SIGNS}){_REPHA}", rf"र{_VIRAMA}\1", tokens).replace(_REPHA, "र्")
    tokens = regex.sub("[\ue000-\ue07f]", lambda token: _VIRAMA + chr(ord(token[0]) - _JOINED_SHIFT), tokens)
    if script in BRAHMIC:
        shift = _BLOCK * BRAHMIC.index(script)
        tokens = regex.sub("[\u0900-\u097f]", lambda token: chr(ord(token[0]) + shift), tokens)
    return unicodedata.normalize("NFC", regex.sub(r"(?<=\w)σ\b", "ς", tokens))


def joined(consonant: str) -> str:
    """Return the token of a consonant that is joined to the one before it."""
    return chr(ord(consonant) + _JOINED_SHIFT)


def _mirror(letters: str) -> str:
    """Reverse right-to-left text. Numbers run left to right within it."""
    return "".join(reversed(regex.findall(r"\d+|.", letters)))
