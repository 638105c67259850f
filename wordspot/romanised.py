"""Indic words typed in Latin letters."""

import unicodedata

import regex

from bovw.errors import BadCallError
from bovw.recognition.alphabet import BRAHMIC

SCHEMES = ("iast", "itrans")
_SCRIPTS = {name.lower(): name.lower() for name in BRAHMIC} | {"bangla": "bengali", "odia": "oriya"}
_WITH_SHORT_VOWELS = ("tamil", "telugu", "kannada", "malayalam")


def to_script(text: str, script: str, scheme: str = "iast") -> str:
    """Transliterate the Latin words of a query. Wildcards, `+` and other scripts stay as they are."""
    from indic_transliteration import sanscript  # loads all its tables

    target, scheme = _SCRIPTS.get(script.lower()), scheme.lower()
    if target is None:
        raise BadCallError(f"can't transliterate to {script!r}; choose from {', '.join(sorted(_SCRIPTS))}")
    if scheme not in SCHEMES:
        raise BadCallError(f"there is no scheme {scheme!r}; choose from {', '.join(SCHEMES)}")
    text = unicodedata.normalize("NFC", text)
    if scheme == "iast":
        text = text.lower().replace("ṁ", "ṃ")
    if target in _WITH_SHORT_VOWELS:
        # These tell e from ē and o from ō, which plain IAST and ITRANS do not.
        scheme = {"iast": sanscript.ISO, "itrans": "itrans_dravidian"}[scheme]
        text = text.replace("ṃ", "ṁ").replace("ṛ", "r̥").replace("ṝ", "r̥̄") if scheme == sanscript.ISO else text
    return regex.sub(
        r"[\p{Latin}\p{Inherited}~^.']+", lambda word: sanscript.transliterate(word[0], scheme, target), text
    )
