"""The API for books, pages and cut-outs."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response
from natsort import natsorted

from wordspot.cutouts import draw_hit
from wordspot.library import require_open
from wordspot.server.context import Context
from wordspot.server.models import BookModel, BooksModel, LibraryModel, PageModel
from wordspot.server.tickets import redeem
from wordspot.shelf import Volume

_FEW_VALUES = 200
router = APIRouter(tags=["books"])


@router.get("/api/library")
def library(context: Context) -> LibraryModel:
    """Say how large the library is, and what its books can be filtered by."""
    volumes = context.shelf.volumes.values()
    values = {
        field: {v.metadata.get(field, "") for v in volumes} - {""}
        for field in context.shelf.fields - {"source", "access"}
    }
    return LibraryModel(
        books=len(volumes),
        pages=sum(volume.book.readable for volume in volumes),
        words=sum(volume.book.words for volume in volumes),
        fields={
            field: natsorted(found) if len(found) <= _FEW_VALUES else [] for field, found in sorted(values.items())
        },
    )


@router.get("/api/books")
def books(
    context: Context,
    where: Annotated[list[str] | None, Query()] = None,
    offset: Annotated[int, Query(ge=0)] = 0,
    top: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> BooksModel:
    """List the books in shelf order."""
    volumes = [volume for volume in context.shelf.select((), where or ()) if volume.book.readable]
    return BooksModel(total=len(volumes), books=[_book(context, volume) for volume in volumes[offset : offset + top]])


@router.get("/api/books/{book}")
def book(context: Context, book: str) -> BookModel:
    return _book(context, context.shelf.volume(book))


@router.get("/api/books/{book}/pages")
def pages(context: Context, book: str) -> list[PageModel]:
    return [
        PageModel(
            page=require_open(leaf).number,
            width=leaf.record.width,
            height=leaf.record.height,
            words=leaf.record.words,
            image_service=None if leaf.record.error else f"{context.base}/iiif/{leaf.volume.id}/{leaf.number}",
        )
        for leaf in context.shelf.leaves(context.shelf.volume(book))
    ]


@router.get("/api/cutouts/{hit}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
async def cut_out(context: Context, hit: str, confident: bool = True) -> Response:
    """Show a hit in its line."""
    leaf, box = redeem(context.shelf, hit)
    return await context.picture(partial(draw_hit, leaf, box, confident))


def _book(context: Context, volume: Volume) -> BookModel:
    is_open = volume.access == "open"
    return BookModel(
        id=volume.id,
        source=volume.book.source,
        name=volume.book.name,
        title=volume.title,
        pages=volume.book.pages,
        access="open" if is_open else "snippets",
        metadata=volume.metadata,
        manifest=f"{context.base}/iiif/{volume.id}/manifest.json" if is_open else None,
    )
