"""Decode one region of a JPEG 2000 image, which Pillow can't, and which is many times as fast as the whole."""

import warnings
from typing import IO, Any

import numpy as np
from PIL import Image

from bovw.arrays import Box
from storage.sources.files import on_disk

_PLAIN_SPACES = {16, 17, None}
"""sRGB, grey, and those given by a profile."""


def read_region(file: IO[bytes], region: Box, shrink: int) -> tuple[Image.Image, Box] | None:
    """Return the pixels and the region that they cover, or None where the whole has to be decoded."""
    with warnings.catch_warnings(action="ignore"), on_disk(file) as path:
        import glymur

        if glymur.version.openjpeg_version_tuple[:2] < (2, 4):
            return None
        image = glymur.Jp2kr(path)
        if not _is_plain(image):
            return None
        levels = next(segment.num_res for segment in image.codestream.segment if segment.marker_id == "COD")
        step, (x, y, width, height) = min(shrink, 1 << levels), region
        left, top = x // step * step, y // step * step
        right, bottom = min(image.shape[1], x + width + step), min(image.shape[0], y + height + step)
        pixels = image[top:bottom:step, left:right:step] >> image.codestream.segment[1].bitdepth[0] - 8
    return Image.fromarray(np.ascontiguousarray(pixels, np.uint8)), (left, top, right - left, bottom - top)


def _is_plain(image: Any) -> bool:
    """Whether the samples are the pixels. Offsets, subsampling, palettes, sYCC and deep grey are left to Pillow."""
    size = image.codestream.segment[1]
    boxes = [inner for box in image.box if box.box_id == "jp2h" for inner in box.box]
    spaces = {box.colorspace for box in boxes if box.box_id == "colr"}
    return (
        (size.bitdepth == (8,) or (size.bitdepth == size.bitdepth[:1] * 3 and size.bitdepth[0] >= 8))
        and not any((size.xosiz, size.yosiz, *size.signed))
        and {*size.xrsiz, *size.yrsiz} == {1}
        and spaces <= _PLAIN_SPACES
        and not any(box.box_id == "pclr" for box in boxes)
    )
