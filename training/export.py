"""Keep the networks as floats to train on from, and as one ONNX file with 8-bit weights, which describes itself."""

import base64
import json
import tempfile
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, CalibrationMethod, QuantType, quantize_static
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from bovw.arrays import Arrays
from bovw.geometry import FRAME_STEP, FRAMES_A_LETTER, STRIP_HEIGHT
from bovw.recognition.alphabet import SCRIPTS, TOKENS
from bovw.search.calibration import Calibration
from training.batches import make_batch
from training.network import EMBEDDING_SIZE, TEXT_SIZES, Network
from training.recipes import LARGE, SMALL, Recipe

_CALIBRATION_BATCHES, _CODEBOOK_BATCHES = 8, 50
_ROOM = 1.2
"""The large network underrates the density of a hard hand, and reads better with room to spare."""
_CALIBRATION = [Calibration(0.1, 0.87, 9.5, 2.0), Calibration(0.27, 0.0, 0.27, 0.055)]
"""For typed queries and for examples. `python -m benchmarks.quality` shows whether they still fit."""


class _Exported(nn.Module):
    """The outputs of a frame in a row: tokens, features and scripts."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, strip: Tensor) -> Tensor:
        text, features, scripts = self.network(strip)
        return torch.cat([text[:, : TEXT_SIZES[0]], features, scripts], dim=1)[None]


def _strip(recipe: Recipe, seed: str) -> Tensor:
    return torch.from_numpy(make_batch(recipe, seed).strip)[None, None]


class _Calibration(CalibrationDataReader):
    def __init__(self, recipe: Recipe) -> None:
        self._strips = (_strip(recipe, f"calibration/{number}") for number in range(_CALIBRATION_BATCHES))

    def get_next(self) -> Arrays | None:
        return next(({"strip": strip.numpy()} for strip in self._strips), None)


def save_weights(recipe: Recipe) -> None:
    """Keep the running average of a checkpoint's weights."""
    average = torch.load(recipe.checkpoint)["average"]
    save_file({name: _halved(average[f"module.{name}"]) for name in recipe.network().state_dict()}, recipe.weights)


def export(target: Path) -> None:
    small, large = _quantised(SMALL), _quantised(LARGE)
    codebook = _fit_codebook(_load(SMALL))
    facts = {
        "tokens": TOKENS,
        "scripts": json.dumps(SCRIPTS),
        "codebook": base64.b64encode(codebook.numpy().astype("<f2").tobytes()).decode(),
        "codebook_shape": json.dumps(codebook.shape),
        "geometry": json.dumps([STRIP_HEIGHT, FRAME_STEP]),
        "calibration": json.dumps(_CALIBRATION),
        "frames_a_letter": str(_ROOM * FRAMES_A_LETTER),
        "large_network": base64.b64encode(large.SerializeToString()).decode(),
    }
    onnx.helper.set_model_props(small, facts)
    onnx.save(small, target)


def _load(recipe: Recipe) -> Network:
    network = recipe.network().eval()
    network.load_state_dict(load_file(recipe.weights))
    return network


def _halved(tensor: Tensor) -> Tensor:
    """Convolutions lose nothing in 16 bits. A batch norm's variance may not fit them."""
    return (tensor.half() if tensor.ndim == 4 else tensor).contiguous()


def _quantised(recipe: Recipe) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        exact, small = Path(folder, "exact.onnx"), Path(folder, "small.onnx")
        torch.onnx.export(
            _Exported(_load(recipe)).eval(),
            (torch.zeros(1, 1, STRIP_HEIGHT, 64),),
            exact,
            input_names=["strip"],
            output_names=["frames"],
            dynamic_axes={"strip": {3: "columns"}, "frames": {1: "frames"}},
            opset_version=17,
            dynamo=False,
        )
        quantize_static(
            exact,
            small,
            _Calibration(recipe),
            per_channel=True,
            reduce_range=True,  # processors without VNNI overflow on full 8-bit weights
            activation_type=QuantType.QUInt8,
            calibrate_method=CalibrationMethod.Percentile,
            nodes_to_exclude=_heads_and_after(onnx.load(exact)),
            extra_options={"CalibPercentile": 99.999},
        )
        return onnx.load(small)


def _heads_and_after(model: onnx.ModelProto) -> list[str]:
    """Logits and embeddings differ too much in scale to share eight bits."""
    nodes, tensors = [], set[str]()
    for node in model.graph.node:
        if node.name.endswith("head/Conv") or tensors.intersection(node.input):
            nodes.append(node.name)
            tensors.update(node.output)
    return nodes


@torch.no_grad()
def _fit_codebook(network: Network) -> Tensor:
    """Two bytes pick whole vectors, which follow the shapes of letters. Six share out the axes of the rest."""
    torch.manual_seed(0)
    strips = (_strip(SMALL, f"codebook/{number}") for number in range(_CODEBOOK_BATCHES))
    outputs = (network(strip).features for strip in strips)
    rest = nn.functional.normalize(torch.cat([embeddings[::2] for embeddings in outputs]), dim=1)
    part = EMBEDDING_SIZE // 6
    stages = [slice(None)] * 2 + [slice(first, first + part) for first in range(0, EMBEDDING_SIZE, part)]
    codebook = torch.zeros(len(stages), 256, EMBEDDING_SIZE)
    for byte, axes in enumerate(stages):
        vectors = rest[:, axes]
        centres = vectors[torch.randperm(len(vectors))[:256]]
        for _ in range(12):
            nearest = torch.addmm((centres**2).sum(dim=1) / -2, vectors, centres.T).argmax(dim=1)
            centres = centres.index_reduce(0, nearest, vectors, "mean", include_self=False)
        codebook[byte, :, axes] = centres
        vectors -= centres[nearest]
    print(f"the codes leave {(rest**2).sum(dim=1).mean():.1%} of the embeddings' energy")
    return codebook
