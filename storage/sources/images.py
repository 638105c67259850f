"""Decode images as a viewer shows them."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pillow_heif
from PIL import Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from bovw.arrays import Array, Box
from bovw.errors import UnreadableError
from storage.sources.jpeg2000 import read_region
from storage.sources.limits import MOST_PIXELS, MOST_SIDE

IMAGE_SUFFIXES = (
    ".jpg", ".jpeg", ".jpe", ".png", ".tif", ".tiff", ".jp2", ".j2k", ".jpx", ".jpf",
    ".webp", ".bmp", ".pbm", ".pgm", ".ppm", ".pnm", ".gif", ".avif", ".heic", ".heif", ".hif",
)  # fmt: skip
_FORMATS = ("JPEG", "PNG", "TIFF", "JPEG2000", "WEBP", "BMP", "PPM", "GIF", "AVIF", "HEIF")
_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0
_MOST_JPEG_2000_SAMPLES = 250_000_000
"""The decoder holds four bytes for each."""
Image.MAX_IMAGE_PIXELS = None  # `check_size` has its own limit, and a clearer message
warnings.filterwarnings("ignore", module="PIL")
pillow_heif.register_heif_opener(thumbnails=False, decode_threads=1)
# Pillow lists 16-bit WhiteIsZero in one byte order only.
TiffImagePlugin.OPEN_INFO.setdefault((TiffImagePlugin.MM, _WHITE_IS_ZERO, (1,), 1, (16,), ()), ("I;16B", "I;16B"))


@dataclass(frozen=True)
class DecodeOptions:
    """What the caller needs. A decoder may then skip detail finer than `shrink` pixels, and all but `region`."""

    colour: bool = False
    shrink: int = 1
    most_pixels: int = MOST_PIXELS
    region: Box | None = None


@dataclass(frozen=True)
class Scan:
    image: Image.Image
    """Grey or RGB, and perhaps smaller than `size`."""
    size: tuple[int, int]
    """Of the page, in the pixels that boxes count."""
    pixel_aspect: float = 1.0
    """A pixel's height for its width, if the file is to be believed."""
    region: Box | None = None
    """The part of the page that `image` shows, where that is not all."""

    @property
    def grey(self) -> Array:
        return np.asarray(self.image if self.image.mode == "L" else self.image.convert("L"))


def check_size(width: int, height: int, options: DecodeOptions) -> None:
    if width * height > options.most_pixels or max(width, height) > MOST_SIDE:
        limit = f"{options.most_pixels // 10**6} megapixels and {MOST_SIDE:,} pixels a side"
        raise UnreadableError(f"{width:,} by {height:,} pixels is over the limit of {limit}")


def read_image(file: IO[bytes], frame: int, options: DecodeOptions) -> Scan:
    image: Any = open_image(file)
    if frame > 1:  # a HEIF file opens at its main picture, which need not be its first
        image.seek(frame - 1)
    size, shrink = image.size, options.shrink
    check_size(size[0], size[1], options)
    if image.format == "JPEG2000":
        if options.region and (part := read_region(file, options.region, shrink)):
            return Scan(flatten(part[0], options.colour), size, region=part[1])
        while size[0] * size[1] * len(image.getbands()) > _MOST_JPEG_2000_SAMPLES * shrink**2:
            shrink *= 2
        image = _load_reduced(file, shrink.bit_length() - 1)
    image.draft(None if options.colour else "L", (max(1, size[0] // shrink), max(1, size[1] // shrink)))
    image.load()
    unturned, across, down = image.size, *(float(dots) for dots in image.info.get("dpi", (1, 1)))
    with suppress(Exception):  # viewers show a picture with damaged EXIF as it is stored
        ImageOps.exif_transpose(image, in_place=True)
    if image.size != unturned:
        size, across, down = size[::-1], down, across
    return Scan(flatten(image, options.colour), size, across / down if across > 0 and down > 0 else 1.0)


def flatten(image: Image.Image, colour: bool = False) -> Image.Image:
    """Return 8-bit grey or RGB, on white paper."""
    if image.mode.startswith(("I", "F")):
        deep = np.asarray(image)
        if getattr(image, "tag_v2", {}).get(_PHOTOMETRIC) == _WHITE_IS_ZERO:  # Pillow inverts only 1 to 8 bits
            deep = deep.max() - deep
        scale = np.float32(255 / max(float(deep.max()), 1e-6))
        return Image.fromarray(
            np.vstack([(rows * scale).clip(0, 255).astype(np.uint8) for rows in np.array_split(deep, 64)])
        )
    mode = "RGB" if colour and image.mode not in ("1", "L", "LA") else "L"
    if image.mode == "LAB":
        return image.getchannel("L")
    if not image.has_transparency_data:
        return image if image.mode == mode else image.convert(mode)
    image = image if image.mode in ("RGBA", "LA") else image.convert("RGBA")
    paper = Image.new(mode, image.size, "white")
    paper.paste(image.convert(mode), mask=image.getchannel("A"))
    return paper


def open_image(file: IO[bytes]) -> Image.Image:
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        raise UnreadableError("not an image in a known format, or cut short") from None


def _load_reduced(file: IO[bytes], halvings: int) -> Image.Image:
    """A JPEG 2000 file can be halved only as often as it has levels."""
    image: Any = open_image(file)
    image.reduce = halvings
    try:
        image.load()
    except OSError:
        if not halvings:
            raise
        return _load_reduced(file, halvings - 1)
    return Image.Image._new(image, image.im)
