"""The weights of the text detector that ships with wordspot."""

import io
from functools import cache
from importlib.resources import files

import numpy as np

from bovw.photographs.detector import Detector


@cache
def shipped_detector() -> Detector:
    content = files("storage").joinpath("detector.npz").read_bytes()
    return Detector(dict(np.load(io.BytesIO(content), allow_pickle=False)))
