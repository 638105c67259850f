"""Run the network: strips in, and for each frame an embedding, posteriors and a script."""

import base64
import itertools
import json
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import onnxruntime

from bovw.arrays import Array, concatenate, unit
from bovw.errors import BadIndexError
from bovw.geometry import FRAME_STEP, STRETCHES, STRIP_HEIGHT, inked_frames
from bovw.recognition.ctc import light_tokens
from bovw.recognition.posteriors import INSIDE_WORD, gap_costs, pack

_FRAMES_A_RUN = 1024
"""Runs of about this length stay in the processor's cache."""
_FIRST_ENCODER = {"geometry": "[40, 4]", "calibration": "[[0.1, 0.87, 9.5, 2.0], [0.27, 0.0, 0.27, 0.055]]"}
"""What the encoder in an index of format 1 does not say of itself."""


class Encoded(NamedTuple):
    embeddings: Array
    posteriors: Array
    hyphens: Array
    scripts: Array


class Encoder:
    """One ONNX file holds the network, its tokens, scripts, geometry and calibration, and its embeddings' codebook.

    It may also hold a large network, which reads handwriting. Embeddings come from the small one, so they compare.
    """

    def __init__(self, model_file: bytes) -> None:
        self._small = _open_network(model_file)
        self._facts = _FIRST_ENCODER | self._small.get_modelmeta().custom_metadata_map
        if json.loads(self._facts["geometry"]) != [STRIP_HEIGHT, FRAME_STEP]:
            raise BadIndexError("the index's encoder takes strips of another size; a newer release made it")
        self.calibration = np.array(json.loads(self._facts["calibration"]), np.float32)
        """A row of `search.calibration.Calibration` for typed queries, and one for examples."""
        self.tokens: str = self._facts["tokens"]
        self.scripts: list[str] = json.loads(self._facts["scripts"])
        self.light_tokens = light_tokens(self.tokens)
        self.reads_hands = "large_network" in self._facts

    @cached_property
    def codebook(self) -> Array:
        values = np.frombuffer(base64.b64decode(self._facts["codebook"]), "<f2")
        return values.astype(np.float32).reshape(json.loads(self._facts["codebook_shape"]))

    @cached_property
    def _large(self) -> onnxruntime.InferenceSession:
        return _open_network(base64.b64decode(self._facts["large_network"]))

    def stretch_for(self, strips: Sequence[Array]) -> float:
        """Return how much wider to cut a hand's strips, for the frames to a letter that read best."""
        ink = np.hstack(strips)
        logits, densities, _ = self._run(self._large, ink)
        written = inked_frames(ink) & (gap_costs(pack(logits)[0]) > INSIDE_WORD)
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
        return concatenate(parts)

    def _encode(self, ink: Array, by_hand: bool) -> Encoded:
        logits, embeddings, scripts = self._run(self._small, ink)
        if by_hand:
            logits, _, scripts = self._run(self._large, ink)
        return Encoded(unit(embeddings), *pack(logits), scripts.argmax(axis=1))

    def _run(self, network: onnxruntime.InferenceSession, ink: Array) -> list[Array]:
        """Return the logits of tokens, the features, and the logits of scripts.

        Features are the small network's embedding, or the large one's logarithm of the letters to an inked frame.
        """
        outputs = network.run(None, {network.get_inputs()[0].name: ink[None, None] * np.float32(1 / 255)})[0][0]
        return np.split(outputs, [len(self.tokens), -len(self.scripts)], axis=1)


def _open_network(model_file: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # every run has another width
    return onnxruntime.InferenceSession(model_file, options, providers=["CPUExecutionProvider"])
