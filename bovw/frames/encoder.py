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

    def take(self, frames: Array) -> Encoded:
        return Encoded(*(array[frames] for array in self))


class Encoder:
    """One ONNX file holds the network, its tokens, its scripts and the codebook of its looks.

    It may also hold a large network, which reads handwriting. Looks always come from the small one, so they compare.
    """

    def __init__(self, model_file: bytes) -> None:
        self._small = _open_network(model_file)
        self._facts = self._small.get_modelmeta().custom_metadata_map
        self.tokens: str = self._facts["tokens"]
        self.scripts: list[str] = json.loads(self._facts["scripts"])
        self.reads_hands = "large_network" in self._facts

    @cached_property
    def codebook(self) -> Array:
        values = np.frombuffer(base64.b64decode(self._facts["codebook"]), "<f2")
        return values.astype(np.float32).reshape(json.loads(self._facts["codebook_shape"]))

    @cached_property
    def _large(self) -> onnxruntime.InferenceSession:
        return _open_network(base64.b64decode(self._facts["large_network"]))

    def stretch_for(self, strips: Sequence[Array]) -> float:
        """Return how much wider to cut a hand's strips, for the frames to a letter that the large network learned."""
        tape = np.hstack(strips)
        logits, densities, _ = self._run(self._large, tape)
        written = inked_frames(tape) & (gap_costs(pack(logits)[0]) > INSIDE_WORD)
        if not written.any():
            return 1.0
        letters_a_frame = np.exp(np.median(densities[written]))
        return float(np.clip(float(self._facts["frames_a_letter"]) * letters_a_frame, *STRETCHES))

    def encode(self, strips: Sequence[Array], by_hand: bool = False) -> Encoded:
        """Return the frames of the strips, end to end."""
        if not strips:
            none = np.zeros(0, np.int64)
            return Encoded(np.zeros((0, self.codebook.shape[2]), np.float32), none, none, none)
        ends = np.cumsum([strip.shape[1] // FRAME_STEP for strip in strips])
        cuts = [0, *(np.flatnonzero(np.diff(ends // _FRAMES_A_RUN)) + 1), len(strips)]
        parts = [self._encode(np.hstack(strips[first:end]), by_hand) for first, end in itertools.pairwise(cuts)]
        return Encoded(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def _encode(self, tape: Array, by_hand: bool) -> Encoded:
        logits, looks, scripts = self._run(self._small, tape)
        if by_hand:
            logits, _, scripts = self._run(self._large, tape)
        return Encoded(unit(looks), *pack(logits), scripts.argmax(axis=1))

    def _run(self, network: onnxruntime.InferenceSession, tape: Array) -> list[Array]:
        """Return the logits of tokens, the features, and the logits of scripts.

        The small network's features are a look. The large one's is the logarithm of the letters to an inked frame.
        """
        outputs = network.run(None, {"tape": tape[None, None] * np.float32(1 / 255)})[0][0]
        return np.split(outputs, [len(self.tokens), -len(self.scripts)], axis=1)


def _open_network(model_file: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # every run has another width
    return onnxruntime.InferenceSession(model_file, options, providers=["CPUExecutionProvider"])
