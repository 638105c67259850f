"""Cut parts out of pages: hits in their lines, and tiles."""

from collections.abc import Sequence
from contextlib import suppress
from threading import Lock
from typing import TYPE_CHECKING

from cachetools import LRUCache
from PIL import Image, ImageDraw

from bovw.arrays import Box
from bovw.errors import WordspotError
from storage.books import Page
from storage.sources.images import DecodeOptions, Scan
from storage.sources.reading import read_page

if TYPE_CHECKING:
    from wordspot.answers import Hit
    from wordspot.view import LibraryView, VisiblePage

CUT_OUT = (480, 84)
_SURE, _UNSURE = "#0a7d32", "#c77700"
_ROOM_ACROSS, _ROOM_DOWN = 1.15, 1.45
"""A cut-out is at least so many times as wide and as high as its hit."""
_MOST_HALVINGS, _MOST_ENLARGING = 5, 1.25
"""A page is decoded small if it then needs little enlarging."""
_NEARLY_SHARP = 0.9
"""A page that was kept serves if it has this share of the width asked for."""
_CACHED_PIXELS = 60_000_000
_decoded: LRUCache[tuple[str, Page, str], Scan] = LRUCache(
    _CACHED_PIXELS, getsizeof=lambda scan: min(scan.image.width * scan.image.height, _CACHED_PIXELS)
)
_cache_lock, _page_locks = Lock(), [Lock() for _ in range(64)]


def draw_region(page: VisiblePage, region: Box, size: tuple[int, int]) -> Image.Image:
    """Return a region of a page at a size. Pages decoded whole are kept, as their other parts are asked for next."""
    page.require_scan_as_indexed()
    location, record, version = page.book.location, page.record, page.book.record.version
    x, y, width, height = region
    zoom, key = max(size[0] / width, size[1] / height), (location, record, version)
    shrink = 1 << max(0, min(_MOST_HALVINGS, int(_MOST_ENLARGING / zoom).bit_length() - 1))
    with _page_locks[hash(key) % len(_page_locks)]:  # tiles of one page come together, and need one decoding
        with _cache_lock:
            scan = _decoded.get(key)
        if scan is None or scan.image.width * shrink < _NEARLY_SHARP * scan.size[0]:
            scan = read_page(location, record, DecodeOptions(colour=True, shrink=shrink, region=region))
        if scan.region is None:
            with _cache_lock:
                _decoded[key] = scan
    left, top, whole_width, whole_height = scan.region or (0, 0, *scan.size)
    across, down = scan.image.width / whole_width, scan.image.height / whole_height
    corners = [(x - left) * across, (y - top) * down, (x + width - left) * across, (y + height - top) * down]
    a, b, c, d = (min(max(corner, 0), side) for corner, side in zip(corners, scan.image.size * 2, strict=True))
    return scan.image.resize(size, Image.Resampling.BICUBIC, (a, b, c, d), reducing_gap=2)


def draw_hit(page: VisiblePage, box: Box, confident: bool) -> Image.Image:
    """Return a hit in its line, marked."""
    x, y, width, height = box
    page_size = page.record.width, page.record.height
    zoom = min(CUT_OUT[1] / (_ROOM_DOWN * height), CUT_OUT[0] / (_ROOM_ACROSS * width))
    left, top = x + (width - CUT_OUT[0] / zoom) / 2, y + (height - CUT_OUT[1] / zoom) / 2
    first_x, first_y = max(0, round(left)), max(0, round(top))
    end_x, end_y = min(page_size[0], round(left + CUT_OUT[0] / zoom)), min(page_size[1], round(top + CUT_OUT[1] / zoom))
    region = (first_x, first_y, max(1, end_x - first_x), max(1, end_y - first_y))
    part = draw_region(page, region, (max(1, round(region[2] * zoom)), max(1, round(region[3] * zoom))))
    picture = Image.new("RGB", CUT_OUT, "white")
    picture.paste(part, (round((first_x - left) * zoom), round((first_y - top) * zoom)))
    outline = ((x - left) * zoom - 3, (y - top) * zoom, (x + width - left) * zoom + 3, (y + height - top) * zoom)
    ImageDraw.Draw(picture).rounded_rectangle(outline, 4, outline=_SURE if confident else _UNSURE, width=2)
    return picture


def cut_outs(view: LibraryView, hits: Sequence[Hit]) -> list[Image.Image | None]:
    pictures: list[Image.Image | None] = [None] * len(hits)
    for rank, hit in sorted(enumerate(hits), key=lambda ranked: ranked[1].order):
        with suppress(WordspotError):
            pictures[rank] = draw_hit(view.page(hit.book_id, hit.page), hit.box, hit.confident)
    return pictures
