"""Run the network: strips in, and for each frame a look, a reading and a script."""

import base64
import itertools
import json
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import onnxruntime

from bovw.arrays import Array, unit
from bovw.frames.readings import pack
from bovw.geometry import FRAME_STEP

_FRAMES_A_RUN = 1024
"""Runs of about this length stay in the processor's cache."""


class Encoded(NamedTuple):
    looks: Array
    readings: Array
    hyphens: Array
    scripts: Array

    def take(self, frames: Array) -> Encoded:
        return Encoded(*(array[frames] for array in self))


class Encoder:
    """One ONNX file holds the network, its tokens, its scripts and the codebook of its looks."""

    def __init__(self, model_file: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # every run has another width
        self._session = onnxruntime.InferenceSession(model_file, options, providers=["CPUExecutionProvider"])
        self._facts = self._session.get_modelmeta().custom_metadata_map
        self.tokens: str = self._facts["tokens"]
        self.scripts: list[str] = json.loads(self._facts["scripts"])

    @cached_property
    def codebook(self) -> Array:
        values = np.frombuffer(base64.b64decode(self._facts["codebook"]), "<f2")
        return values.astype(np.float32).reshape(json.loads(self._facts["codebook_shape"]))

    def encode(self, strips: Sequence[Array]) -> Encoded:
        """Return the frames of the strips, end to end."""
        if not strips:
            none = np.zeros(0, np.int64)
            return Encoded(np.zeros((0, self.codebook.shape[2]), np.float32), none, none, none)
        ends = np.cumsum([strip.shape[1] // FRAME_STEP for strip in strips])
        cuts = [0, *(np.flatnonzero(np.diff(ends // _FRAMES_A_RUN)) + 1), len(strips)]
        parts = [self._run(np.hstack(strips[first:end])) for first, end in itertools.pairwise(cuts)]
        return Encoded(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def _run(self, tape: Array) -> Encoded:
        outputs = self._session.run(None, {"tape": tape[None, None] * np.float32(1 / 255)})[0][0]
        logits, looks, scripts = np.split(outputs, [len(self.tokens), -len(self.scripts)], axis=1)
        return Encoded(unit(looks), *pack(logits), scripts.argmax(axis=1))
