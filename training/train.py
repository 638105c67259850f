"""The training loop. Every batch follows from the seed and its step, so a stopped run resumes as it was."""

import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, Dataset

from bovw.geometry import STRIP_HEIGHT
from training.batches import Batch, make_batch
from training.faces import load_styles
from training.losses import losses
from training.network import Encoder

_LOSS_WEIGHTS = {"reading": 1.0, "look": 0.35, "script": 0.1}
_ROWS = 8
_WARM_UP, _DECAY_SHARE = 200, 0.6
_SAVE_EVERY = 250


class _Batches(Dataset[Batch]):
    def __init__(self, seed: int) -> None:
        self.seed, self.styles = seed, load_styles()

    def __getitem__(self, step: int) -> Batch:
        return make_batch(self.styles, f"{self.seed}/{step}")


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
    average = AveragedModel(encoder, multi_avg_fn=get_ema_multi_avg_fn(0.997), use_buffers=True)
    inner = [w for name, w in encoder.named_parameters() if w.ndim == 4 and not name.startswith("head")]
    others = [w for w in encoder.parameters() if all(w is not other for other in inner)]
    optimisers = {
        _Muon(inner): 0.01,
        torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.01, fused=True): 0.003,
    }
    parts = dict(zip(("encoder", "average", "muon", "adam"), (encoder, average, *optimisers), strict=True))
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    compiled = torch.compile(encoder)
    batches = DataLoader(_Batches(seed), None, sampler=range(done, steps), num_workers=renderers)
    totals: dict[str, float] = defaultdict(float)
    for step, batch in enumerate(batches, done + 1):
        strips = torch.from_numpy(batch.tape).reshape(STRIP_HEIGHT, _ROWS, -1).transpose(0, 1)[:, None].contiguous()
        with torch.autocast("cpu"):
            outputs = compiled(strips).flatten(0, 1)
        found = losses(outputs, batch, np.random.default_rng([seed, step]))
        sum(_LOSS_WEIGHTS[name] * loss for name, loss in found.items()).backward()
        pace = min(step / _WARM_UP, 1, 0.01 + (steps - step) / (steps * _DECAY_SHARE))
        for optimiser, rate in optimisers.items():
            optimiser.param_groups[0]["lr"] = rate * pace
            optimiser.step()
            optimiser.zero_grad()
        average.update_parameters(encoder)
        for name, loss in found.items():
            totals[name] += loss.item() / _SAVE_EVERY
        if step % _SAVE_EVERY == 0 or step == steps:
            torch.save({"step": step} | {n: part.state_dict() for n, part in parts.items()}, f"{checkpoint}.part")
            Path(f"{checkpoint}.part").replace(checkpoint)
            print(time.strftime("%X"), step, *(f"{name} {totals.pop(name):.3f}" for name in found), flush=True)
