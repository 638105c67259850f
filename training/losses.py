"""What the encoder learns: read, tell scripts apart, judge a hand's width, and embed a word alike anywhere."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bovw.arrays import Array
from training.alignment import align
from training.batches import DRAWN_END, FRAMES, NO_LABEL, PRINT_END, Batch
from training.network import OTHER_SIZES, TEXT_SIZES, Outputs

DEEP_FROM = 1536
"""The deep network sees a third of the print: enough to read a mixed page, or a worn one."""
_DRAWN_ANCHORS, _REAL_ANCHORS = 384, 192
_TEMPERATURE = 0.1
_WEIGHTS = {"embedding": 0.35, "script": 0.1, "density": 0.3}
_FORM_WEIGHT = 0.15
_SHALLOW_WEIGHTS = torch.where(torch.arange(FRAMES) < PRINT_END, 1.0, 0.3)
"""Print must be read by the shallow network alone. Of hands it need only learn enough to embed them."""
_DEEP_WEIGHTS = torch.where(torch.arange(DEEP_FROM, FRAMES) < PRINT_END, 0.5, 1.0)


def total_loss(outputs: Outputs, batch: Batch, rng: np.random.Generator) -> tuple[Tensor, dict[str, float]]:
    """Return the loss, and figures to watch."""
    best = torch.cat([outputs.text[:DEEP_FROM], outputs.deep_text]).detach()[:, : TEXT_SIZES[0]]
    # Both networks learn one alignment, the better one's, so the deep one only corrects the shallow.
    targets = align(best.float().softmax(dim=1).numpy(), batch)
    text = torch.from_numpy(targets.text)
    reading = _text_loss(outputs.text, text, _SHALLOW_WEIGHTS) + _text_loss(
        outputs.deep_text, text[DEEP_FROM:], _DEEP_WEIGHTS
    )
    embeddings, scripts, densities = outputs.other.float().split(OTHER_SIZES, dim=1)
    twins = _with_real_twins(batch, targets.middles)
    drawn, real = np.flatnonzero(batch.twins >= 0), np.flatnonzero(twins != batch.twins)
    anchors = np.append(rng.choice(drawn, _DRAWN_ANCHORS), rng.choice(real if len(real) else drawn, _REAL_ANCHORS))
    known = np.flatnonzero(~np.isnan(batch.densities))
    parts = {
        "embedding": _embedding_loss(embeddings, torch.from_numpy(anchors), torch.from_numpy(twins[anchors])),
        "script": functional.cross_entropy(scripts, torch.from_numpy(batch.scripts), ignore_index=NO_LABEL),
        "density": functional.smooth_l1_loss(densities[known, 0], torch.from_numpy(batch.densities[known]), beta=0.2),
    }
    figures = {name: part.item() for name, part in parts.items()}
    firsts, _, first_tokens, end_tokens = batch.segments.T
    for name, own in (("print", firsts < PRINT_END), ("hands", firsts > DRAWN_END + 200)):
        figures[name] = float(targets.surprises[own].sum() / (end_tokens - first_tokens)[own].sum())
    return reading / len(batch.tokens) + sum(_WEIGHTS[name] * part for name, part in parts.items()), figures


def _with_real_twins(batch: Batch, middles: Array) -> Array:
    """A real word's letters have no known places, so its frames are paired by where the letters were read."""
    twins = batch.twins.copy()
    for first, other, count in batch.twin_tokens:
        here, there = middles[first : first + count], middles[other : other + count]
        if here.all() and there.all():
            frames = np.arange(round(here[0]), round(here[-1]) + 1)
            twins[frames] = np.interp(frames, here, there)
    return twins


@torch.compile(dynamic=False)
def _text_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Its gradient is CTC's."""
    tokens, forms = (part.log_softmax(dim=1) for part in logits.float().split(TEXT_SIZES, dim=1))
    token_targets, form_targets = targets.split(TEXT_SIZES, dim=1)
    by_frame = (token_targets * tokens).sum(dim=1) + _FORM_WEIGHT * (form_targets * forms).sum(dim=1)
    return -(by_frame * weights).sum()


@torch.compile(dynamic=False)
def _embedding_loss(embeddings: Tensor, anchors: Tensor, twins: Tensor) -> Tensor:
    """Each anchor must pick, from all frames, those within a frame and a half of its twin."""
    embeddings = functional.normalize(embeddings, dim=1)
    likeness = (embeddings[anchors].bfloat16() @ embeddings.bfloat16().T).float() / _TEMPERATURE
    frames = torch.arange(len(embeddings))
    odds = likeness.exp() * ((frames - anchors[:, None]).abs() > 2)
    wanted = (odds * ((frames - twins[:, None]).abs() <= 1.5)).sum(dim=1)
    return (odds.sum(dim=1).log() - (wanted + 1e-6).log()).mean()
