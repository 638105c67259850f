"""What the encoder learns: read, tell scripts apart, judge a hand's width, and embed a word alike anywhere."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.alignment import align
from training.labels import NO_LABEL, Batch
from training.network import TEXT_SIZES, Outputs
from training.recipes import Recipe

_ANCHORS = 512
_TEMPERATURE = 0.1
_WEIGHTS = {"reading": 1.0, "embedding": 0.35, "script": 0.1, "density": 0.3}
_FORM_WEIGHT = 0.15


def total_loss(
    recipe: Recipe, outputs: Outputs, batch: Batch, rng: np.random.Generator
) -> tuple[Tensor, dict[str, float]]:
    """Return the loss, and figures to watch."""
    targets = align(outputs.text.detach()[:, : TEXT_SIZES[0]].float().softmax(dim=1).numpy(), batch)
    scripts, features = torch.from_numpy(batch.scripts), outputs.features.float()
    parts = {
        "reading": _text_loss(outputs.text, torch.from_numpy(targets.text)) / len(batch.tokens),
        "script": functional.cross_entropy(outputs.scripts.float(), scripts, ignore_index=NO_LABEL),
    }
    if recipe.reads_hands:
        known = np.flatnonzero(~np.isnan(batch.densities))
        densities = torch.from_numpy(batch.densities[known])
        parts["density"] = functional.smooth_l1_loss(features[known, 0], densities, beta=0.2)
    else:
        anchors = rng.choice(np.flatnonzero(batch.twins >= 0), _ANCHORS)
        twins = torch.from_numpy(batch.twins[anchors])
        parts["embedding"] = _embedding_loss(features, torch.from_numpy(anchors), twins)
    figures = {name: part.item() for name, part in parts.items()}
    firsts, _, first_tokens, end_tokens = batch.segments.T
    for name, own in (("print", firsts < recipe.print_end), ("hands", firsts >= recipe.print_end)):
        figures[name] = float(targets.surprises[own].sum() / max((end_tokens - first_tokens)[own].sum(), 1))
    return sum(_WEIGHTS[name] * part for name, part in parts.items()), figures


@torch.compile(dynamic=False)
def _text_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Its gradient is CTC's."""
    tokens, forms = (part.log_softmax(dim=1) for part in logits.float().split(TEXT_SIZES, dim=1))
    token_targets, form_targets = targets.split(TEXT_SIZES, dim=1)
    by_frame = (token_targets * tokens).sum(dim=1) + _FORM_WEIGHT * (form_targets * forms).sum(dim=1)
    return -by_frame.sum()


@torch.compile(dynamic=False)
def _embedding_loss(embeddings: Tensor, anchors: Tensor, twins: Tensor) -> Tensor:
    """Each anchor must pick, from all frames, those within a frame and a half of its twin."""
    embeddings = functional.normalize(embeddings, dim=1)
    likeness = (embeddings[anchors].bfloat16() @ embeddings.bfloat16().T).float() / _TEMPERATURE
    frames = torch.arange(len(embeddings))
    odds = likeness.exp() * ((frames - anchors[:, None]).abs() > 2)
    wanted = (odds * ((frames - twins[:, None]).abs() <= 1.5)).sum(dim=1)
    return (odds.sum(dim=1).log() - (wanted + 1e-6).log()).mean()
