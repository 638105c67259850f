"""Render PDF pages at the resolution of their scans."""

import io
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

import numpy as np
import pypdfium2 as pdfium
import regex

from bovw.errors import UnreadableError
from storage.sources.images import DecodeOptions, Scan, check_size

_BORN_DIGITAL_DPI, _MOST_BORN_DIGITAL_SIDE = 300, 10_000
_POINTS_AN_INCH = 72
_one_at_a_time = threading.Lock()  # PDFium crashes under threads
_LEAST_PICTURE, _LEAST_COVERED = 0.02, 0.4
"""As shares of the page: a picture that counts, and all of a scan's together."""
_LEAST_SCAN_SCALE, _LEAST_SCAN_SIDE = 1.3, 950
"""In pixels to a point (94 dpi), or along the longer side."""


def count_pages(file: IO[bytes]) -> int:
    with _document(file) as document:
        return len(document)


def read_pdf(file: IO[bytes], number: int, options: DecodeOptions) -> Scan:
    """Render, since the embedded image alone lacks the page's layers, masks and rotation."""
    with _document(file) as document, closing(document[number - 1]) as page:
        pictures = list(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
        scale = _scans_scale(page, pictures) or _born_digital_scale(document, number, page)
        size = (max(1, round(page.get_width() * scale)), max(1, round(page.get_height() * scale)))
        check_size(*size, options)
        width, height = (max(1, side // options.shrink) for side in size)
        layout = pdfium.raw.FPDFBitmap_BGR if options.colour else pdfium.raw.FPDFBitmap_Gray
        with closing(pdfium.PdfBitmap.new_native(width, height, layout)) as bitmap:
            bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
            pdfium.raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, 0)
            image = bitmap.to_pil().copy()
        if pictures and not np.ptp(image.resize((64, 64), reducing_gap=1)):
            _require_decodable(pictures[0])
        return Scan(image, size)


def _scans_scale(page: pdfium.PdfPage, pictures: list[pdfium.PdfImage]) -> float | None:
    """Return the pixels to a unit. A scan is pictures that cover much of the page, and the finest one counts."""
    covered, scales = 0.0, []
    for picture in pictures:
        matrix, holder = picture.get_matrix(), picture.container
        while holder is not None:
            matrix, holder = matrix.multiply(holder.get_matrix()), holder.container
        across, down = np.hypot(matrix.a, matrix.b), np.hypot(matrix.c, matrix.d)
        share = across * down / max(page.get_width() * page.get_height(), 1e-6)
        if share > _LEAST_PICTURE:
            width, height = picture.get_px_size()
            covered += share
            scales.append(max(width / across, height / down))
    # A coarse picture is the background of a born-digital page, or of a mask whose size PDFium doesn't tell.
    is_scan = covered > _LEAST_COVERED and (
        max(scales) >= _LEAST_SCAN_SCALE or max(page.get_size()) * max(scales) >= _LEAST_SCAN_SIDE
    )
    return float(max(scales)) if is_scan else None


def _born_digital_scale(document: pdfium.PdfDocument, number: int, page: pdfium.PdfPage) -> float:
    """A page's unit is `UserUnit` points. PDFium has no call for it, but writes it plainly in a copy of the page."""
    with closing(pdfium.PdfDocument.new()) as copy:
        copy.import_pages(document, [number - 1])
        copy.save(content := io.BytesIO())
    found = regex.search(rb"/Type\s*/Page\s*/UserUnit\s+(\d*\.?\d+)", content.getvalue())
    points = float(found[1]) if found else 1.0
    return float(min(points * _BORN_DIGITAL_DPI / _POINTS_AN_INCH, _MOST_BORN_DIGITAL_SIDE / max(*page.get_size(), 1)))


def _require_decodable(picture: pdfium.PdfImage) -> None:
    """PDFium draws a damaged scan as a blank page."""
    try:
        picture.get_bitmap().close()
    except pdfium.PdfiumError:
        raise UnreadableError("the page's image is damaged") from None


class _Watched(io.RawIOBase):
    """An error can't pass through PDFium, which would go on and draw a blank page. It is kept, to be raised later."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self.error: Exception | None = None

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._file.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        try:
            return 0 if self.error else int(self._file.readinto(buffer))
        except Exception as error:
            self.error = error
            return 0


@contextmanager
def _document(file: IO[bytes]) -> Iterator[pdfium.PdfDocument]:
    watched = _Watched(file)
    try:
        with _one_at_a_time, closing(_opened(watched)) as document:
            yield document
    finally:
        if watched.error:
            raise watched.error


def _opened(file: _Watched) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(file)
    except pdfium.PdfiumError as error:
        locked = "password" in str(error).lower() or "security" in str(error).lower()
        raise UnreadableError("the PDF is encrypted" if locked else "not a PDF, or damaged or cut short") from None
