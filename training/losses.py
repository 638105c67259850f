"""What the encoder is trained to do: read, tell scripts apart, and give a word one look in every face."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bovw.alphabet import BLANK, HYPHEN, SPACE, TOKENS
from bovw.arrays import Array, kernel
from training.batches import IN_WORD, Batch
from training.network import OUTPUT_SIZES

_BLANK, _SPACE, _HYPHEN = (TOKENS.index(token) for token in (BLANK, SPACE, HYPHEN))
_ANCHORS = 768
_TEMPERATURE = 0.1


def losses(outputs: Tensor, batch: Batch, rng: np.random.Generator) -> dict[str, Tensor]:
    reading, look, script = outputs.float().split(OUTPUT_SIZES, dim=1)
    log_odds = reading.log_softmax(dim=1)
    targets, surprise = _expected_readings(log_odds.detach().exp().numpy(), batch.gaps, batch.words, batch.tokens)
    pull = -(torch.from_numpy(targets) * log_odds).sum()
    anchors = rng.choice(np.flatnonzero(batch.twins >= 0), _ANCHORS)
    return {
        # The gradient is that of the targets, and the value is the CTC loss.
        "reading": (pull - pull.detach() + surprise) / len(batch.tokens),
        "look": _look_loss(look, torch.from_numpy(anchors), torch.from_numpy(batch.twins[anchors])),
        "script": functional.cross_entropy(script, torch.from_numpy(batch.scripts), ignore_index=-1),
    }


@torch.compile
def _look_loss(look: Tensor, anchors: Tensor, twins: Tensor) -> Tensor:
    """Each anchor must pick, from all frames, those within a frame and a half of its twin."""
    look = functional.normalize(look, dim=1)
    likeness = (look[anchors].bfloat16() @ look.bfloat16().T).float() / _TEMPERATURE
    frames = torch.arange(len(look))
    odds = likeness.exp() * ((frames - anchors[:, None]).abs() > 2)
    wanted = (odds * ((frames - twins[:, None]).abs() <= 1.5)).sum(dim=1)
    return (odds.sum(dim=1).log() - (wanted + 1e-6).log()).mean()


@kernel
def _expected_readings(odds: Array, gaps: Array, words: Array, tokens: Array) -> tuple[Array, float]:
    """CTC within each word, with every token kept near its ink: training then has no slow start."""
    targets, surprise = np.zeros_like(odds), 0.0
    for frame in np.flatnonzero(gaps != IN_WORD):
        targets[frame, gaps[frame]] = 1
        surprise -= np.log(odds[frame, gaps[frame]] + 1e-12)
    for first, end, first_token, end_token in words:
        if first_token < end_token:
            surprise += _align_word(odds[first:end], tokens[first_token:end_token], first, targets[first:end])
            continue
        for frame in range(first, end):
            targets[frame] = odds[frame] + 1e-9
            targets[frame, _SPACE] = targets[frame, _HYPHEN] = 0
            targets[frame] /= targets[frame].sum()
    return targets, surprise


@kernel
def _align_word(odds: Array, tokens: Array, offset: int, targets: Array) -> float:
    frames, states = len(odds), 2 * len(tokens) + 1
    labels = np.full(states + 2, _BLANK)
    labels[1:states:2] = tokens[:, 0]
    emit = np.zeros((frames, states))
    for frame in range(frames):
        for state in range(states):
            if state % 2 == 0 or tokens[state // 2, 1] <= frame + offset <= tokens[state // 2, 2]:
                emit[frame, state] = odds[frame, labels[state]] + 1e-7
    before, after = np.zeros((frames, states)), np.zeros((frames, states + 2))
    before[0, :2], after[-1, states - 2 : states] = emit[0, :2], emit[-1, -2:]
    for frame in range(1, frames):
        back = frames - 1 - frame
        for state in range(states):
            reach = before[frame - 1, state] + (before[frame - 1, state - 1] if state else 0)
            if state > 1 and labels[state] != labels[state - 2]:
                reach += before[frame - 1, state - 2]
            before[frame, state] = reach * emit[frame, state]
            reach = after[back + 1, state] + after[back + 1, state + 1]
            if labels[state] != labels[state + 2]:
                reach += after[back + 1, state + 2]
            after[back, state] = reach * emit[back, state]
    total = before[-1, -2:].sum()
    if total < 1e-290:
        return 0.0
    for frame in range(frames):
        for state in range(states):
            if emit[frame, state] > 0:
                targets[frame, labels[state]] += before[frame, state] * after[frame, state] / emit[frame, state] / total
    return -np.log(total)
