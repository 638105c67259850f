"""Render PDF pages at the resolution of their scans."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO

import numpy as np
import pypdfium2 as pdfium

from bovw.errors import UnreadableError
from storage.sources.images import Scan, Wish, check_size

_BORN_DIGITAL_DPI = 300
_POINTS_AN_INCH = 72
_one_at_a_time = threading.Lock()  # PDFium crashes under threads


def count_pages(file: IO[bytes]) -> int:
    with _document(file) as document:
        return len(document)


def read_pdf(file: IO[bytes], number: int, wish: Wish) -> Scan:
    """Render, since the embedded image alone lacks the page's layers, masks and rotation."""
    with _document(file) as document, closing(document[number - 1]) as page:
        pictures = list(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
        scale = _pixels_a_point(page, pictures)
        size = (max(1, round(page.get_width() * scale)), max(1, round(page.get_height() * scale)))
        check_size(*size, wish)
        width, height = (max(1, side // wish.shrink) for side in size)
        layout = pdfium.raw.FPDFBitmap_BGR if wish.colour else pdfium.raw.FPDFBitmap_Gray
        with closing(pdfium.PdfBitmap.new_native(width, height, layout)) as bitmap:
            bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
            pdfium.raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, 0)
            image = bitmap.to_pil().copy()
        if pictures and not np.ptp(image.resize((64, 64), reducing_gap=1)):
            _require_decodable(pictures[0])
        return Scan(image, size)


def _pixels_a_point(page: pdfium.PdfPage, pictures: list[pdfium.PdfImage]) -> float:
    """A scan is pictures that cover much of the page, perhaps in bands or layers. The finest one counts."""
    covered, scales = 0.0, []
    for picture in pictures:
        matrix, holder = picture.get_matrix(), picture.container
        while holder is not None:
            matrix, holder = matrix.multiply(holder.get_matrix()), holder.container
        across, down = np.hypot(matrix.a, matrix.b), np.hypot(matrix.c, matrix.d)
        share = across * down / max(page.get_width() * page.get_height(), 1e-6)
        if share > 0.02:
            width, height = picture.get_px_size()
            covered += share
            scales.append(max(width / across, height / down))
    # A coarse picture is the background of a born-digital page, or of a mask whose size PDFium doesn't tell.
    is_scan = covered > 0.4 and (max(scales) >= 1.3 or max(page.get_size()) * max(scales) >= 950)
    return float(
        max(scales) if is_scan else min(_BORN_DIGITAL_DPI / _POINTS_AN_INCH, 10_000 / max(*page.get_size(), 1))
    )


def _require_decodable(picture: pdfium.PdfImage) -> None:
    """PDFium draws a damaged scan as a blank page."""
    try:
        picture.get_bitmap().close()
    except pdfium.PdfiumError:
        raise UnreadableError("the page's image is damaged") from None


@contextmanager
def _document(file: IO[bytes]) -> Iterator[pdfium.PdfDocument]:
    with _one_at_a_time:
        try:
            document = pdfium.PdfDocument(file)
        except pdfium.PdfiumError as error:
            locked = "password" in str(error).lower() or "security" in str(error).lower()
            raise UnreadableError("the PDF is encrypted" if locked else "not a PDF, or damaged or cut short") from None
        with closing(document):
            yield document
