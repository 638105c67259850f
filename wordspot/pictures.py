"""Pictures for people: contact sheets of hits, and the layout of a page."""

from collections.abc import Sequence
from pathlib import Path

import fontpkg
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bovw.arrays import Array, Box
from bovw.errors import BadCallError
from bovw.geometry import FRAME_STEP, STRIP_HEIGHT
from bovw.recognition.inspection import LineReport
from wordspot.answers import Hit
from wordspot.cutouts import CUT_OUT

MOST_ON_A_SHEET = 500
_CAPTION, _GUTTER, _COLUMNS = 24, 12, 3
_LINE_COLOURS = ("#d62728", "#1f5fd6", "#0a8a3a")
_LAYOUT_HEIGHT = 1800


def save(picture: Image.Image, file: Path) -> None:
    try:
        picture.save(file)
    except ValueError:
        raise BadCallError(f"{file} should end in .png or .jpg") from None


def contact_sheet(hits: Sequence[Hit], pictures: Sequence[Image.Image | None]) -> Image.Image:
    """Show each hit in its line, best first, with its score, book and page."""
    width, height = CUT_OUT[0] + _GUTTER, CUT_OUT[1] + _CAPTION + _GUTTER
    sheet = Image.new(
        "RGB", (_COLUMNS * width + _GUTTER, max(1, -(-len(hits) // _COLUMNS)) * height + _GUTTER), "white"
    )
    pen, font = ImageDraw.Draw(sheet), ImageFont.truetype(fontpkg.path("EB Garamond"), 17)
    for rank, (hit, picture) in enumerate(zip(hits, pictures, strict=True)):
        left, top = _GUTTER + rank % _COLUMNS * width, _GUTTER + rank // _COLUMNS * height
        if picture:
            sheet.paste(picture, (left, top))
        else:
            pen.text((left, top + CUT_OUT[1] // 2), "(the scan is missing)", "grey", font)
        caption = f"{rank + 1}.  {hit.score:.2f}  {hit.book[-40:]}, p. {hit.page}".replace("\n", " ")
        pen.text((left, top + CUT_OUT[1] + 2), caption, "black", font)
    return sheet


def draw_regions(photograph: Image.Image, regions: Sequence[Box]) -> Image.Image:
    picture = photograph.convert("RGB")
    pen, width = ImageDraw.Draw(picture), max(2, max(picture.size) // 400)
    for x, y, across, down in regions:
        pen.rectangle((x, y, x + across, y + down), outline="black", width=2 * width)
        pen.rectangle((x, y, x + across, y + down), outline="yellow", width=width)
    return picture


def draw_layout(page: Array, lines: Sequence[LineReport]) -> Image.Image:
    """Draw the page with its numbered lines and their words, and beside it the strips that the encoder sees."""
    zoom = min(1.0, max(_LAYOUT_HEIGHT, len(lines) * 12) / max(page.shape))
    scan = Image.fromarray(page).resize((max(1, round(page.shape[1] * zoom)), max(1, round(page.shape[0] * zoom))))
    pitch, left = STRIP_HEIGHT + 6, scan.width + 50
    widest = max((line.strip.ink.shape[1] for line in lines), default=0)
    picture = Image.new("RGB", (left + widest, max(scan.height, pitch * len(lines))), "white")
    picture.paste(scan)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(15)
    for row, (strip, words, _) in enumerate(lines):
        colour, path, top = _LINE_COLOURS[row % len(_LINE_COLOURS)], strip.path * zoom, row * pitch
        along = (path[-1] - path[0]) / np.hypot(*(path[-1] - path[0]))
        rise = along[::-1] * (1, -1) * strip.height * zoom * 0.36
        picture.paste(Image.fromarray(255 - strip.ink), (left, top))
        for first, end in words:
            outline = np.vstack([path[first : end + 1] + rise, path[first : end + 1][::-1] - rise])
            pen.polygon(outline.ravel().tolist(), outline=colour)
            pen.line(
                (left + first * FRAME_STEP, top + STRIP_HEIGHT, left + end * FRAME_STEP, top + STRIP_HEIGHT), colour, 2
            )
        for anchor in (tuple(path[0]), (left - 6, top + STRIP_HEIGHT / 2)):
            pen.text(anchor, str(row + 1), colour, font, anchor="rm")
    return picture
