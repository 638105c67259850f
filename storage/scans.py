"""Decode page images to grey, as a viewer shows them."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from bovw.arrays import Array
from bovw.errors import UnreadableImageError

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".jp2", ".webp", ".bmp", ".pbm", ".pgm", ".ppm", ".pnm"}
_FORMATS = ("JPEG", "PNG", "TIFF", "JPEG2000", "WEBP", "BMP", "PPM", "GIF")
MOST_PAGE_PIXELS = 400_000_000
Image.MAX_IMAGE_PIXELS = None  # `read_image` has its own limit, and a clearer message


def count_pages(file: Path) -> int:
    if file.suffix.lower() not in (".tif", ".tiff"):
        return 1
    try:
        with Image.open(file, formats=_FORMATS) as image:
            return int(getattr(image, "n_frames", 1))
    except Exception:  # reading the page will name the cause
        return 1


def read_image(file: Path | bytes, part: int = 0, most_pixels: int = MOST_PAGE_PIXELS) -> Array:
    try:
        with Image.open(io.BytesIO(file) if isinstance(file, bytes) else file, formats=_FORMATS) as image:
            image.seek(max(0, part - 1))
            if image.width * image.height > most_pixels:
                raise UnreadableImageError(
                    f"{image.width} by {image.height} pixels is over the limit of {most_pixels:,}"
                )
            image.draft("L", None)
            ImageOps.exif_transpose(image, in_place=True)
            return to_grey(image)
    except UnreadableImageError:
        raise
    except UnidentifiedImageError as error:
        raise UnreadableImageError("not an image in a known format") from error
    except Exception as error:  # decoders raise every kind of error on damaged files
        raise UnreadableImageError(getattr(error, "strerror", None) or str(error) or "damaged image") from error


def to_grey(image: Image.Image) -> Array:
    if image.mode.startswith(("I", "F")):
        deep = np.asarray(image)
        return np.asarray(deep * np.float32(255 / max(float(deep.max()), 1e-6))).clip(0, 255).astype(np.uint8)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "L" else image.convert("L"))
