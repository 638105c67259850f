"""The training loop. Every batch follows from the seed and its step, so a stopped run resumes as it was."""

import time
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, Dataset

from training.batches import Batch, make_batch
from training.faces import load_styles
from training.folders import WEIGHTS
from training.hands import Hands
from training.losses import DEEP_FROM, total_loss
from training.network import Encoder
from training.validation import error_rates

_RATES = {"shallow": 0.004, "deep": 0.01, "adam": 0.002}
"""The shallow network learns slowly, so that it keeps the print that it knows."""
_WARM_UP, _DECAY_SHARE = 300, 0.6
_SAVE_EVERY, _VALIDATE_EVERY = 250, 2000


class _Batches(Dataset[Batch]):
    def __init__(self, seed: int) -> None:
        self.seed = seed

    @cached_property
    def _hands(self) -> Hands:
        return Hands()

    def __getitem__(self, step: int) -> Batch:
        return make_batch(load_styles(), self._hands, f"{self.seed}/{step}")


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


def train(checkpoint: Path, steps: int, seed: int, renderers: int) -> None:
    torch.manual_seed(seed)
    encoder = Encoder().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    if WEIGHTS.exists():
        encoder.load_state_dict(load_file(WEIGHTS))
    average = AveragedModel(encoder, multi_avg_fn=get_ema_multi_avg_fn(0.997), use_buffers=True)
    inner = {name: w for name, w in encoder.named_parameters() if w.ndim == 4 and "head" not in name}
    others = [w for name, w in encoder.named_parameters() if name not in inner]
    parts = {
        "encoder": encoder,
        "average": average,
        "shallow": _Muon([w for name, w in inner.items() if not name.startswith("deep")]),
        "deep": _Muon([w for name, w in inner.items() if name.startswith("deep")]),
        "adam": torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.01, fused=True),
    }
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    compiled = torch.compile(encoder, dynamic=False)
    steps_left = range(done, steps)
    batches = DataLoader(
        _Batches(seed), None, sampler=steps_left, num_workers=renderers, worker_init_fn=_start_renderer
    )
    totals: dict[str, float] = defaultdict(float)
    for step, batch in enumerate(batches, done + 1):
        with torch.autocast("cpu"):
            outputs = compiled(torch.from_numpy(batch.strip)[None, None], DEEP_FROM)
        loss, figures = total_loss(outputs, batch, np.random.default_rng([seed, step]))
        loss.backward()
        pace = min(step / _WARM_UP, 1, 0.01 + (steps - step) / (steps * _DECAY_SHARE))
        for name, rate in _RATES.items():
            optimiser = parts[name]
            optimiser.param_groups[0]["lr"] = rate * pace
            optimiser.step()
            optimiser.zero_grad()
        average.update_parameters(encoder)
        for name, figure in figures.items():
            totals[name] += figure / _SAVE_EVERY
        if step % _SAVE_EVERY == 0 or step == steps:
            torch.save({"step": step} | {n: part.state_dict() for n, part in parts.items()}, f"{checkpoint}.part")
            Path(f"{checkpoint}.part").replace(checkpoint)
            print(time.strftime("%X"), step, *(f"{name} {totals.pop(name):.3f}" for name in figures), flush=True)
        if step % _VALIDATE_EVERY == 0 or step == steps:
            print("errors:", *(f"{name} {rate:.3f}" for name, rate in error_rates(average.module).items()), flush=True)
