"""The training loop. Every batch follows from the seed and its step, so a stopped run resumes as it was."""

import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, Dataset

from training.batches import make_batch
from training.labels import Batch
from training.losses import total_loss
from training.recipes import Recipe
from training.validation import error_rates

_WARM_UP, _DECAY_SHARE = 100, 0.7
_SAVE_EVERY, _VALIDATE_EVERY = 250, 2000


class _Batches(Dataset[Batch]):
    def __init__(self, recipe: Recipe, seed: int) -> None:
        self.recipe, self.seed = recipe, seed

    def __getitem__(self, step: int) -> Batch:
        return make_batch(self.recipe, f"{self.recipe.name}/{self.seed}/{step}")


def _start_renderer(_: int) -> None:
    cv2.setNumThreads(0)


class _Muon(torch.optim.Optimizer):
    """Momentum made orthogonal (Jordan and others, 2024). torch's own takes no convolution weights."""

    def __init__(self, weights: list[nn.Parameter]) -> None:
        super().__init__(weights, {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate = self.param_groups[0]["lr"]
        for weight in self.param_groups[0]["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 0.05)
            update = _orthogonal(weight.grad.lerp(momentum, 0.95).flatten(1)).view(weight.shape)
            weight.mul_(1 - rate * 0.03).add_(update, alpha=-rate)


def _orthogonal(matrix: Tensor) -> Tensor:
    matrix = (matrix / (matrix.norm() + 1e-9)).bfloat16()
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(square, square, square, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix


def train(recipe: Recipe, seed: int, renderers: int) -> None:
    torch.manual_seed(seed)
    checkpoint, steps = recipe.checkpoint, recipe.steps
    network = recipe.network().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    network.load_state_dict(load_file(recipe.weights))
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.997), use_buffers=True)
    inner = {name: w for name, w in network.named_parameters() if w.ndim == 4 and "head" not in name}
    others = [w for name, w in network.named_parameters() if name not in inner]
    parts = {
        "network": network,
        "average": average,
        "muon": _Muon([*inner.values()]),
        "adam": torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.01, fused=True),
    }
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    compiled = torch.compile(network, dynamic=False)
    steps_left = range(done, steps)
    batches = DataLoader(
        _Batches(recipe, seed), None, sampler=steps_left, num_workers=renderers, worker_init_fn=_start_renderer
    )
    totals: dict[str, float] = defaultdict(float)
    for step, batch in enumerate(batches, done + 1):
        with torch.autocast("cpu"):
            outputs = compiled(torch.from_numpy(batch.strip)[None, None])
        loss, figures = total_loss(recipe, outputs, batch, np.random.default_rng([seed, step]))
        loss.backward()
        pace = min(step / _WARM_UP, 1, 0.01 + (steps - step) / (steps * _DECAY_SHARE))
        for name, rate in (("muon", recipe.rate), ("adam", recipe.adam_rate)):
            optimiser = parts[name]
            optimiser.param_groups[0]["lr"] = rate * pace
            optimiser.step()
            optimiser.zero_grad()
        average.update_parameters(network)
        for name, figure in figures.items():
            totals[name] += figure / _SAVE_EVERY
        if step % _SAVE_EVERY == 0 or step == steps:
            torch.save({"step": step} | {n: part.state_dict() for n, part in parts.items()}, f"{checkpoint}.part")
            Path(f"{checkpoint}.part").replace(checkpoint)
            print(time.strftime("%X"), step, *(f"{name} {totals.pop(name):.3f}" for name in figures), flush=True)
        if recipe.reads_hands and (step % _VALIDATE_EVERY == 0 or step == steps):
            print("errors:", *(f"{name} {rate:.3f}" for name, rate in error_rates(average.module).items()), flush=True)
