"""The IIIF Image API 2.1, at level 1."""

from typing import Any, Literal

import regex
from fastapi import APIRouter, Response
from PIL import Image

from bovw.arrays import Box
from bovw.errors import BadCallError, NotFoundError
from wordspot.cutouts import draw_region
from wordspot.library import require_open
from wordspot.server.context import Context
from wordspot.view import VisiblePage

MOST_TILE_SIDE = 4096
_TILE = 1024
_LEVEL = "http://iiif.io/api/image/2/level1.json"
_NUMBER = "([0-9]{1,6})"
router = APIRouter(tags=["iiif"])


def service_of(base: str, page: VisiblePage) -> dict[str, Any]:
    service = f"{base}/iiif/{page.book.id}/{page.number}"
    return {"@context": "http://iiif.io/api/image/2/context.json", "@id": service, "profile": _LEVEL}


@router.get("/iiif/{book}/{page}/info.json")
def info(context: Context, book: str, page: int) -> dict[str, Any]:
    shown = _readable_page(context, book, page)
    width, height = shown.record.width, shown.record.height
    extras = {"formats": ["png"], "qualities": ["gray"], "supports": ["sizeByConfinedWh", "sizeByWh", "regionSquare"]}
    return service_of(context.base, shown) | {
        "protocol": "http://iiif.io/api/image",
        "width": width,
        "height": height,
        "tiles": [
            {"width": _TILE, "scaleFactors": [1 << n for n in range((max(width, height) // _TILE).bit_length() + 1)]}
        ],
        "profile": [_LEVEL, extras | {"maxWidth": MOST_TILE_SIDE, "maxHeight": MOST_TILE_SIDE}],
    }


@router.get(
    "/iiif/{book}/{page}/{region}/{size}/0/{quality}.{form}",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}, "image/png": {}}}},
)
async def image(
    context: Context,
    book: str,
    page: int,
    region: str,
    size: str,
    quality: Literal["default", "color", "gray"],
    form: Literal["jpg", "png"],
) -> Response:
    shown = _readable_page(context, book, page)
    box = _region(region, shown.record.width, shown.record.height)
    wanted = _size(size, *box[2:])

    def draw() -> Image.Image:
        picture = draw_region(shown, box, wanted)
        return picture.convert("L") if quality == "gray" else picture

    return await context.picture(draw, "JPEG" if form == "jpg" else "PNG")


def _readable_page(context: Context, book: str, page: int) -> VisiblePage:
    shown = require_open(context.view.page(book, page))
    if shown.record.error:
        raise NotFoundError("this page could not be read")
    return shown


def _region(text: str, width: int, height: int) -> Box:
    side = min(width, height)
    if text in ("full", "square"):
        return (0, 0, width, height) if text == "full" else ((width - side) // 2, (height - side) // 2, side, side)
    if found := regex.fullmatch(",".join([_NUMBER] * 4), text):
        x, y, across, down = map(int, found.groups())
        if x < width and y < height and across and down:
            return x, y, min(across, width - x), min(down, height - y)
    raise BadCallError("the region must be full, square, or x,y,w,h on the page")


def _size(text: str, width: int, height: int) -> tuple[int, int]:
    zooms: tuple[float, ...]
    if text in ("full", "max"):
        zooms = (min(1, MOST_TILE_SIDE / max(width, height)),)
    elif found := regex.fullmatch(r"pct:([0-9]{1,3}(\.[0-9]{1,9})?)", text):
        zooms = (float(found[1]) / 100,)
    elif (found := regex.fullmatch(f"(!?){_NUMBER}?,{_NUMBER}?", text)) and (found[2] or found[3]):
        zooms = tuple(int(side) / whole for side, whole in ((found[2], width), (found[3], height)) if side)
        zooms = (min(zooms),) if found[1] else zooms
    else:
        raise BadCallError("the size must be max, `w,`, `,h`, `w,h`, `!w,h` or `pct:n`")
    size = max(1, round(width * zooms[0])), max(1, round(height * zooms[-1]))
    if max(size) > MOST_TILE_SIDE or not min(zooms):
        raise BadCallError(f"an image must be from 1 to {MOST_TILE_SIDE:,} pixels a side")
    return size
