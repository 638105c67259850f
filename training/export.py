"""Write a checkpoint as one ONNX file with 8-bit weights, which describes itself, and as floats to train on from."""

import base64
import json
import tempfile
from functools import cache
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, CalibrationMethod, QuantType, quantize_static
from safetensors.torch import save_file
from torch import Tensor, nn

from bovw.alphabet import SCRIPTS, TOKENS
from bovw.arrays import Arrays
from bovw.geometry import FRAMES_A_LETTER, STRIP_HEIGHT
from training.batches import make_batch
from training.faces import load_styles
from training.folders import WEIGHTS
from training.hands import Hands
from training.network import EMBEDDING_SIZE, OTHER_SIZES, TEXT_SIZES, Encoder

_CALIBRATION_BATCHES, _CODEBOOK_BATCHES = 4, 34


class _Exported(nn.Module):
    """For each frame: its tokens, embedding and scripts in a row, and its density."""

    def __init__(self, encoder: Encoder, is_deep: bool) -> None:
        super().__init__()
        self.encoder, self.is_deep = encoder, is_deep

    def forward(self, strip: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.encoder(strip)
        tokens, _ = (outputs.deep_text if self.is_deep else outputs.text).split(TEXT_SIZES, dim=1)
        return torch.cat([tokens, outputs.other[:, :-1]], dim=1)[None], outputs.other[:, -1]


@cache
def _strip(seed: str) -> Tensor:
    return torch.from_numpy(make_batch(load_styles(), _hands(), seed).strip)[None, None]


_hands = cache(Hands)


class _Calibration(CalibrationDataReader):
    def __init__(self) -> None:
        self._strips = (_strip(f"calibration/{number}") for number in range(_CALIBRATION_BATCHES))

    def get_next(self) -> Arrays | None:
        return next(({"tape": strip.numpy()} for strip in self._strips), None)


def load_encoder(checkpoint: Path) -> Encoder:
    encoder = Encoder().eval()
    average = torch.load(checkpoint)["average"]
    encoder.load_state_dict({name: average[f"module.{name}"] for name in encoder.state_dict()})
    return encoder


def export(checkpoint: Path, target: Path, weights: Path = WEIGHTS) -> None:
    encoder = load_encoder(checkpoint)
    save_file({name: _halved(tensor) for name, tensor in encoder.state_dict().items()}, weights)
    shallow, deep = (_quantised(_Exported(encoder, is_deep).eval()) for is_deep in (False, True))
    codebook = _fit_codebook(encoder)
    facts = {
        "tokens": TOKENS,
        "scripts": json.dumps(SCRIPTS),
        "codebook": base64.b64encode(codebook.numpy().astype("<f2").tobytes()).decode(),
        "codebook_shape": json.dumps(codebook.shape),
        "frames_a_letter": str(FRAMES_A_LETTER),
        "deep_network": base64.b64encode(deep.SerializeToString()).decode(),
    }
    onnx.helper.set_model_props(shallow, facts)
    onnx.save(shallow, target)


def _halved(tensor: Tensor) -> Tensor:
    """Convolutions lose nothing in 16 bits. A batch norm's variance may not fit them."""
    return (tensor.half() if tensor.ndim == 4 else tensor).contiguous()


def _quantised(network: nn.Module) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        exact, small = Path(folder, "exact.onnx"), Path(folder, "small.onnx")
        torch.onnx.export(
            network,
            (torch.zeros(1, 1, STRIP_HEIGHT, 64),),
            exact,
            input_names=["tape"],
            output_names=["frames", "densities"],
            dynamic_axes={"tape": {3: "columns"}, "frames": {1: "frames"}, "densities": {0: "frames"}},
            opset_version=17,
            dynamo=False,
        )
        quantize_static(
            exact,
            small,
            _Calibration(),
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
def _fit_codebook(encoder: Encoder) -> Tensor:
    """Two bytes pick whole vectors, which follow the shapes of letters. Six share out the axes of the rest."""
    torch.manual_seed(0)
    strips = (_strip(f"codebook/{number}") for number in range(_CODEBOOK_BATCHES))
    outputs = (encoder(strip, deep_from=-1).other.split(OTHER_SIZES, dim=1)[0] for strip in strips)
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
