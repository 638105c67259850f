"""The API for books, pages and cut-outs."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response
from natsort import natsorted

from wordspot.cutouts import draw_hit
from wordspot.library import require_open
from wordspot.server.context import Context
from wordspot.server.hit_ids import resolve_id
from wordspot.server.models import BookModel, BooksModel, LibraryModel, PageModel
from wordspot.view import VisibleBook

_FEW_VALUES = 200
router = APIRouter(tags=["books"])


@router.get("/api/library")
def library(context: Context) -> LibraryModel:
    """Say how large the library is, and what its books can be filtered by."""
    books = context.view.books.values()
    values = {
        field: {book.metadata.get(field, "") for book in books} - {""}
        for field in context.view.fields - {"source", "access"}
    }
    return LibraryModel(
        books=len(books),
        pages=sum(book.record.readable for book in books),
        words=sum(book.record.words for book in books),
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
    """List the books in the library's order."""
    books = [book for book in context.view.select((), where or ()) if book.record.readable]
    return BooksModel(total=len(books), books=[_book(context, book) for book in books[offset : offset + top]])


@router.get("/api/books/{book}")
def book(context: Context, book: str) -> BookModel:
    return _book(context, context.view.book(book))


@router.get("/api/books/{book}/pages")
def pages(context: Context, book: str) -> list[PageModel]:
    return [
        PageModel(
            page=require_open(page).number,
            width=page.record.width,
            height=page.record.height,
            words=page.record.words,
            image_service=None if page.record.error else f"{context.base}/iiif/{page.book.id}/{page.number}",
        )
        for page in context.view.pages(context.view.book(book))
    ]


@router.get("/api/cutouts/{hit}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
async def cut_out(context: Context, hit: str, confident: bool = True) -> Response:
    """Show a hit in its line."""
    page, box = resolve_id(context.view, hit)
    return await context.picture(partial(draw_hit, page, box, confident))


def _book(context: Context, book: VisibleBook) -> BookModel:
    is_open = book.access == "open"
    return BookModel(
        id=book.id,
        source=book.record.source,
        name=book.record.name,
        title=book.title,
        pages=book.record.pages,
        access="open" if is_open else "snippets",
        metadata=book.metadata,
        manifest=f"{context.base}/iiif/{book.id}/manifest.json" if is_open else None,
    )
