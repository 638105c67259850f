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
from bovw.frames.readings import INSIDE_WORD, gap_costs, pack
from bovw.geometry import FRAME_STEP, STRETCHES, inked_frames

_FRAMES_A_RUN = 1024
"""Runs of about this length stay in the processor's cache."""


class Encoded(NamedTuple):
    looks: Array
    readings: Array
    hyphens: Array
    scripts: Array
    densities: Array
    """The logarithm of the letters to an inked frame, about each frame."""

    def take(self, frames: Array) -> Encoded:
        return Encoded(*(array[frames] for array in self))


class Encoder:
    """One ONNX file holds the network, its tokens, its scripts and the codebook of its looks.

    It may also hold a deep network, for writing that the first reads badly. Both give the same looks.
    """

    def __init__(self, model_file: bytes) -> None:
        self._shallow = _open_network(model_file)
        self._facts = self._shallow.get_modelmeta().custom_metadata_map
        self.tokens: str = self._facts["tokens"]
        self.scripts: list[str] = json.loads(self._facts["scripts"])
        self.has_deep_network = "deep_network" in self._facts

    @cached_property
    def codebook(self) -> Array:
        values = np.frombuffer(base64.b64decode(self._facts["codebook"]), "<f2")
        return values.astype(np.float32).reshape(json.loads(self._facts["codebook_shape"]))

    @cached_property
    def _deep(self) -> onnxruntime.InferenceSession:
        return _open_network(base64.b64decode(self._facts["deep_network"]))

    def stretch_for(self, strips: Sequence[Array], frames: Encoded) -> float:
        """Return how much wider to cut these strips, for the frames to a letter that the deep network learned."""
        inked = np.concatenate([inked_frames(strip) for strip in strips]) & (gap_costs(frames.readings) > INSIDE_WORD)
        if not inked.any():
            return 1.0
        stretch = float(self._facts["frames_a_letter"]) * np.exp(np.median(frames.densities[inked]))
        return float(np.clip(stretch, *STRETCHES))

    def encode(self, strips: Sequence[Array], deep: bool = False) -> Encoded:
        """Return the frames of the strips, end to end."""
        if not strips:
            none = np.zeros(0, np.int64)
            return Encoded(np.zeros((0, self.codebook.shape[2]), np.float32), none, none, none, none)
        network = self._deep if deep else self._shallow
        ends = np.cumsum([strip.shape[1] // FRAME_STEP for strip in strips])
        cuts = [0, *(np.flatnonzero(np.diff(ends // _FRAMES_A_RUN)) + 1), len(strips)]
        parts = [self._run(network, np.hstack(strips[first:end])) for first, end in itertools.pairwise(cuts)]
        return Encoded(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def _run(self, network: onnxruntime.InferenceSession, tape: Array) -> Encoded:
        outputs = network.run(None, {"tape": tape[None, None] * np.float32(1 / 255)})
        logits, looks, scripts = np.split(outputs[0][0], [len(self.tokens), -len(self.scripts)], axis=1)
        densities = outputs[1] if self.has_deep_network else np.zeros(len(logits), np.float32)
        return Encoded(unit(looks), *pack(logits), scripts.argmax(axis=1), densities)


def _open_network(model_file: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # every run has another width
    return onnxruntime.InferenceSession(model_file, options, providers=["CPUExecutionProvider"])
