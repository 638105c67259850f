"""Write a checkpoint as one ONNX file with 8-bit weights, which carries its own tokens and codebook."""

import base64
import json
import tempfile
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, CalibrationMethod, QuantType, quantize_static
from torch import Tensor

from bovw.alphabet import SCRIPTS, TOKENS
from bovw.arrays import Arrays
from training.batches import make_batch
from training.faces import load_styles
from training.network import LOOK_SIZE, OUTPUT_SIZES, Encoder

_CODEBOOK_BATCHES = 50


class _Calibration(CalibrationDataReader):
    def __init__(self) -> None:
        self._batches = (make_batch(load_styles(), f"calibration/{number}") for number in range(8))

    def get_next(self) -> Arrays | None:
        batch = next(self._batches, None)
        return batch and {"tape": np.ascontiguousarray(batch.tape[None, None])}


def load_encoder(checkpoint: Path) -> Encoder:
    encoder = Encoder().eval()
    average = torch.load(checkpoint)["average"]
    encoder.load_state_dict({name: average[f"module.{name}"] for name in encoder.state_dict()})
    return encoder


def export(checkpoint: Path, target: Path) -> None:
    encoder = load_encoder(checkpoint)
    with tempfile.TemporaryDirectory() as folder:
        exact = Path(folder) / "exact.onnx"
        torch.onnx.export(
            encoder,
            (torch.zeros(1, 1, 40, 64),),
            exact,
            input_names=["tape"],
            output_names=["frames"],
            dynamic_axes={"tape": {3: "columns"}, "frames": {1: "frames"}},
            opset_version=17,
            dynamo=False,
        )
        quantize_static(
            exact,
            target,
            _Calibration(),
            per_channel=True,
            reduce_range=True,  # processors without VNNI overflow on full 8-bit weights
            activation_type=QuantType.QUInt8,
            calibrate_method=CalibrationMethod.Percentile,
            nodes_to_exclude=["/head/Conv"],
            extra_options={"CalibPercentile": 99.999},
        )
    model = onnx.load(target)
    codebook = _fit_codebook(encoder)
    facts = {
        "tokens": TOKENS,
        "scripts": json.dumps(SCRIPTS),
        "codebook": base64.b64encode(codebook.numpy().astype("<f2").tobytes()).decode(),
        "codebook_shape": json.dumps(codebook.shape),
    }
    onnx.helper.set_model_props(model, facts)
    onnx.save(model, target)


@torch.no_grad()
def _fit_codebook(encoder: Encoder) -> Tensor:
    """Two bytes pick whole vectors, which follow the shapes of letters. Six share out the axes of the rest."""
    torch.manual_seed(0)
    tapes = (make_batch(load_styles(), f"codebook/{number}").tape for number in range(_CODEBOOK_BATCHES))
    outputs = (encoder(torch.from_numpy(tape)[None, None])[0].split(OUTPUT_SIZES, dim=1)[1] for tape in tapes)
    rest = torch.nn.functional.normalize(torch.cat([looks[::2] for looks in outputs]), dim=1)
    stages = [slice(None)] * 2 + [slice(first, first + LOOK_SIZE // 6) for first in range(0, LOOK_SIZE, LOOK_SIZE // 6)]
    codebook = torch.zeros(len(stages), 256, LOOK_SIZE)
    for byte, axes in enumerate(stages):
        vectors = rest[:, axes]
        centres = vectors[torch.randperm(len(vectors))[:256]]
        for _ in range(12):
            nearest = torch.addmm((centres**2).sum(dim=1) / -2, vectors, centres.T).argmax(dim=1)
            centres = centres.index_reduce(0, nearest, vectors, "mean", include_self=False)
        codebook[byte, :, axes] = centres
        vectors -= centres[nearest]
    print(f"the codes leave {(rest**2).sum(dim=1).mean():.1%} of the looks' energy")
    return codebook
