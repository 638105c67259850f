"""CTC's forward and backward passes: from labels and posteriors to the targets of each frame."""

from typing import NamedTuple

import numpy as np

from bovw.arrays import Array
from bovw.kernels import kernel
from bovw.recognition.alphabet import BLANK, FORMS, HYPHEN, SPACE, TOKENS
from training.labels import IN_SEGMENT, Batch

_BLANK, _SPACE, _HYPHEN = (TOKENS.index(token) for token in (BLANK, SPACE, HYPHEN))
_TOKEN_COUNT, _FORM_COUNT = len(TOKENS), len(FORMS)
_BLANK_ON_PAPER, _GAP_ON_INK = 0.02, 0.5
"""Odds that make a real word end where its ink does, as a drawn word's labels do."""
_MOST_SURPRISE = 2.5
"""Nats a token. A line that costs more is likely mistranscribed, and counts for less."""


class Targets(NamedTuple):
    text: Array
    """For each frame, the share of each token and then of each form."""
    surprises: Array
    """For each segment, the CTC loss."""


def align(posteriors: Array, batch: Batch) -> Targets:
    text = np.zeros((len(posteriors), _TOKEN_COUNT + _FORM_COUNT), np.float32)
    targets = Targets(text, np.zeros(len(batch.segments)))
    gaps = np.flatnonzero(batch.gaps != IN_SEGMENT)
    text[gaps, batch.gaps[gaps]] = text[gaps, _TOKEN_COUNT + batch.gap_forms[gaps]] = 1
    for number, (first, end, first_token, end_token) in enumerate(batch.segments.tolist()):
        frames, labels = slice(first, end), slice(first_token, end_token)
        if first_token < end_token:
            emissions = _emissions(posteriors[frames], batch.tokens[labels], batch.inked[frames], first)
            targets.surprises[number] = _share_out(emissions, batch.tokens[labels], text[frames])
        else:  # an unread script: any letters will do, but no gap
            letters = posteriors[frames] + 1e-9
            letters[:, [_SPACE, _HYPHEN]] = 0
            text[frames, :_TOKEN_COUNT] = letters / letters.sum(axis=1, keepdims=True)
    return targets


@kernel
def _emissions(posteriors: Array, labels: Array, inked: Array, offset: int) -> Array:
    """States are a blank, the first label, a blank and so on. Each label is kept within its frames."""
    emissions = np.zeros((len(posteriors), 2 * len(labels) + 1))
    for frame in range(len(posteriors)):
        emissions[frame, ::2] = posteriors[frame, _BLANK] + 1e-7
        for number in range(len(labels)):
            token, _, first, last = labels[number]
            if first <= frame + offset <= last:
                emissions[frame, 2 * number + 1] = posteriors[frame, token] + 1e-7
            if token == _SPACE and inked[frame]:
                emissions[frame, 2 * number + 1] *= _GAP_ON_INK
            elif token == _SPACE:
                emissions[frame, 2 * number] *= _BLANK_ON_PAPER
                emissions[frame, 2 * number + 2] *= _BLANK_ON_PAPER
        if labels[0, 0] == _SPACE:  # nothing but a gap lies beyond a line's ends
            emissions[frame, 0] = emissions[frame, -1] = 0
    return emissions


@kernel
def _share_out(emissions: Array, labels: Array, targets: Array) -> float:
    frames, states = emissions.shape
    tokens = np.full(states + 2, _BLANK)
    tokens[1:states:2] = labels[:, 0]
    before, after = np.zeros((frames, states)), np.zeros((frames, states + 2))
    before[0, :2], after[-1, states - 2 : states] = emissions[0, :2], emissions[-1, -2:]
    surprise = 0.0
    for frame in range(1, frames):
        back = frames - 1 - frame
        for state in range(states):
            reach = before[frame - 1, state] + (before[frame - 1, state - 1] if state else 0)
            if state > 1 and tokens[state] != tokens[state - 2]:
                reach += before[frame - 1, state - 2]
            before[frame, state] = reach * emissions[frame, state]
            reach = after[back + 1, state] + after[back + 1, state + 1]
            if tokens[state] != tokens[state + 2]:
                reach += after[back + 1, state + 2]
            after[back, state] = reach * emissions[back, state]
        # Scaled, or a long line would underflow.
        total = before[frame].sum() + 1e-300
        before[frame] /= total
        after[back] /= after[back].sum() + 1e-300
        surprise -= np.log(total)
    if before[-1, -2:].sum() < 1e-100:
        return 0.0
    surprise -= np.log(before[-1, -2:].sum())
    weight = min(1.0, _MOST_SURPRISE * len(labels) / max(surprise, 1e-9)) if tokens[1] == _SPACE else 1.0
    for frame in range(frames):
        shares = before[frame] * after[frame, :states] / (emissions[frame] + 1e-300)
        shares /= shares.sum() + 1e-300
        for state in np.flatnonzero(shares > 1e-5):
            targets[frame, tokens[state]] += weight * shares[state]
            if state % 2:
                targets[frame, _TOKEN_COUNT + labels[state // 2, 1]] += weight * shares[state]
    return surprise
