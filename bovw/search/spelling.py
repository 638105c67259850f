"""Turn a typed query into the chain of states that its matches pass through."""

from typing import NamedTuple

import numpy as np
import regex

from bovw.arrays import Array
from bovw.errors import BadCallError, UnknownLettersError
from bovw.recognition import alphabet
from bovw.recognition.ctc import ANY, LIGHT_COST, MOST_COST, Chain, light_tokens
from bovw.recognition.posteriors import BLANK, GAP

_MISSING_GAP_COST, _MISSING_READ_GAP_COST = 4.0, 1.0
"""In nats, for a gap that was typed, and for one that the encoder read and may have made up."""
_WILDCARD = "*"
_PIECES = regex.compile(
    r"\*+|\p{Latin}[\p{Latin}\p{Inherited}]*|(?:(?!\p{Latin})[\p{L}\p{M}\p{N}])+|[^\p{L}\p{M}\p{N}*]+"
)
"""A Latin word may take an ending in another script, and each part is spelled by its own rules."""


class Spelling(NamedTuple):
    chain: Chain
    letters: Array
    """The tokens that vote: no accents, and a gap at each end that has no wildcard."""
    script: str | None
    plain: bool
    """One whole word, so that all its matches should look alike."""


def spell_query(text: str, tokens: str) -> Spelling:
    """Words in a row are a phrase, and `*` stands for any part of one word."""
    pieces = _PIECES.findall(alphabet.fold(text))
    spelled = [_WILDCARD if piece[0] == _WILDCARD else _spell_piece(piece) for piece in pieces]
    script = alphabet.script_of(alphabet.fold(text))
    if script in alphabet.RIGHT_TO_LEFT:
        spelled.reverse()
    written = "".join(spelled).strip()
    # An accent that the encoder lacks is left out, as its readers often do.
    written = "".join(t for t in written if t in tokens or not regex.match(r"\p{Inherited}", t))
    if unknown := [token for token in written if token not in tokens and token != _WILDCARD]:
        raise UnknownLettersError(unknown[0])
    if not set(written) - {*alphabet.LIGHT_MARKS, _WILDCARD, alphabet.SPACE}:
        raise BadCallError("the query has no letters or digits")
    states = [(ANY if t == _WILDCARD else tokens.index(t),) * 2 + (_skip_cost(t),) for t in written]
    if script in alphabet.BRAHMIC:
        _allow_joins(states, written, tokens, script)
    light = light_tokens(tokens)
    letters = [ANY if t == _WILDCARD else tokens.index(t) for t in f" {written} " if t not in alphabet.LIGHT_MARKS]
    return Spelling(
        _with_blanks(states, light), np.array(letters), script, not {_WILDCARD, alphabet.SPACE} & set(written)
    )


def chain_of(letters: Array, light: Array) -> Chain:
    """Return the chain for tokens that the encoder itself has read."""
    skips = np.where(letters == GAP, _MISSING_READ_GAP_COST, np.where(light[letters], LIGHT_COST, MOST_COST))
    return _with_blanks(list(zip(letters, letters, skips, strict=True)), light)


def _spell_piece(piece: str) -> str:
    return alphabet.spell(piece) if regex.match(r"[\p{L}\p{M}\p{N}]", piece) else alphabet.SPACE


def _skip_cost(token: str) -> float:
    special = {_WILDCARD: 0.0, alphabet.SPACE: _MISSING_GAP_COST}
    return special.get(token, LIGHT_COST if token in alphabet.LIGHT_MARKS else MOST_COST)


def _allow_joins(states: list[tuple[int, int, float]], written: str, tokens: str, script: str) -> None:
    """Beside a wildcard, a consonant may be joined to the one before, or carry a vowel that is drawn first."""
    for found in regex.finditer(rf"\*({alphabet.CONSONANT})", written):
        token, _, skip = states[found.start(1)]
        states[found.start(1)] = (token, tokens.index(alphabet.joined(found[1])), skip)
    vowels = alphabet.DRAWN_FIRST.get(script, "")
    for found in reversed(list(regex.finditer(rf"{alphabet.STACK}\*", written))):
        states[found.start() : found.start()] = [(tokens.index(vowel),) * 2 + (0.0,) for vowel in vowels]


def _with_blanks(states: list[tuple[int, int, float]], light: Array) -> Chain:
    rows, last = [], None
    for state in states:
        # A doubled letter shows as two spikes, so the blank between them can't be skipped for free.
        rows += [(BLANK, BLANK, MOST_COST if state[0] == last else 0.0), state]
        last = state[0]
    tokens, others, skips = zip(*rows, (BLANK, BLANK, 0.0), strict=True)
    return Chain(np.array(tokens, np.int64), np.array(others, np.int64), np.array(skips, np.float32), light)
