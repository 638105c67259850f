"""Decode one region of a JPEG 2000 image, which Pillow can't, and which is many times as fast as the whole."""

import warnings
from typing import IO

import numpy as np
from PIL import Image

from bovw.arrays import Box
from storage.sources.files import on_disk


def read_region(file: IO[bytes], region: Box, shrink: int) -> tuple[Image.Image, Box] | None:
    """Return the pixels and the region that they cover, or None where this machine has no OpenJPEG library."""
    with warnings.catch_warnings(action="ignore"), on_disk(file) as path:
        import glymur

        if glymur.version.openjpeg_version_tuple[:2] < (2, 4):
            return None
        image = glymur.Jp2kr(path)
        levels = next(segment.num_res for segment in image.codestream.segment if segment.marker_id == "COD")
        step, (x, y, width, height) = min(shrink, 1 << levels), region
        left, top = x // step * step, y // step * step
        right, bottom = min(image.shape[1], x + width + step), min(image.shape[0], y + height + step)
        pixels = image[top:bottom:step, left:right:step]
    return Image.fromarray(np.ascontiguousarray(pixels)), (left, top, right - left, bottom - top)
