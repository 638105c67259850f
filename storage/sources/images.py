"""Decode images as a viewer shows them."""

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from bovw.arrays import Array, Box
from bovw.errors import UnreadableError
from storage.sources.jpeg2000 import read_region
from storage.sources.limits import MOST_PAGES_IN_A_FILE, MOST_PIXELS, MOST_SIDE

IMAGE_SUFFIXES = (
    ".jpg", ".jpeg", ".jpe", ".png", ".tif", ".tiff", ".jp2", ".j2k", ".jpx", ".jpf",
    ".webp", ".bmp", ".pbm", ".pgm", ".ppm", ".pnm", ".gif",
)  # fmt: skip
TIFF_SUFFIXES = (".tif", ".tiff")
_FORMATS = ("JPEG", "PNG", "TIFF", "JPEG2000", "WEBP", "BMP", "PPM", "GIF")
_SUBFILE_TYPE = 254
_MOST_JPEG_2000_SAMPLES = 250_000_000
"""The decoder holds four bytes for each."""
Image.MAX_IMAGE_PIXELS = None  # `check_size` has its own limit, and a clearer message
warnings.filterwarnings("ignore", module="PIL")


@dataclass(frozen=True)
class Wish:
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


def check_size(width: int, height: int, wish: Wish) -> None:
    if width * height > wish.most_pixels or max(width, height) > MOST_SIDE:
        limit = f"{wish.most_pixels // 10**6} megapixels and {MOST_SIDE:,} pixels a side"
        raise UnreadableError(f"{width:,} by {height:,} pixels is over the limit of {limit}")


def page_frames(file: IO[bytes]) -> list[int]:
    """Return the frames of a TIFF that are pages, and not thumbnails or levels of a pyramid."""
    frames, before = list[int](), (0, 0)
    image: Any = _open(file)
    for frame in range(MOST_PAGES_IN_A_FILE if image.format == "TIFF" else 0):
        try:
            image.seek(frame)
        except EOFError:
            break
        except Exception:  # a damaged page, which will say so when it is read
            return [*frames, frame + 1]
        halved = all(abs(2 * side - larger) <= 2 for side, larger in zip(image.size, before, strict=True))
        if not halved and not image.tag_v2.get(_SUBFILE_TYPE, 0) & 5:
            frames.append(frame + 1)
        before = image.size
    return frames or [1]


def read_image(file: IO[bytes], frame: int, wish: Wish) -> Scan:
    image: Any = _open(file)
    image.seek(frame - 1)
    size, shrink = image.size, wish.shrink
    check_size(size[0], size[1], wish)
    if image.format == "JPEG2000":
        if wish.region and image.mode in ("L", "RGB") and (part := read_region(file, wish.region, shrink)):
            return Scan(flatten(part[0], wish.colour), size, region=part[1])
        while size[0] * size[1] * len(image.getbands()) > _MOST_JPEG_2000_SAMPLES * shrink**2:
            shrink *= 2
        image = _load_reduced(file, shrink.bit_length() - 1)
    image.draft(None if wish.colour else "L", (max(1, size[0] // shrink), max(1, size[1] // shrink)))
    image.load()
    unturned, across, down = image.size, *(float(dots) for dots in image.info.get("dpi", (1, 1)))
    with suppress(Exception):  # viewers show a picture with damaged EXIF as it is stored
        ImageOps.exif_transpose(image, in_place=True)
    if image.size != unturned:
        size, across, down = size[::-1], down, across
    return Scan(flatten(image, wish.colour), size, across / down if across > 0 and down > 0 else 1.0)


def flatten(image: Image.Image, colour: bool = False) -> Image.Image:
    """Return 8-bit grey or RGB, on white paper."""
    if image.mode.startswith(("I", "F")):
        deep = np.asarray(image)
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


def _open(file: IO[bytes]) -> Image.Image:
    try:
        return Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        raise UnreadableError("not an image in a known format, or cut short") from None


def _load_reduced(file: IO[bytes], halvings: int) -> Image.Image:
    """A JPEG 2000 file can be halved only as often as it has levels."""
    image: Any = _open(file)
    image.reduce = halvings
    try:
        image.load()
    except OSError:
        if not halvings:
            raise
        return _load_reduced(file, halvings - 1)
    return Image.Image._new(image, image.im)
