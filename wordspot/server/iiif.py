"""IIIF Presentation 2.1 and Content Search 1.0, the versions that the common viewers all read."""

import html
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query

from bovw.arrays import Box
from bovw.errors import NotFoundError
from bovw.search.collector import Collector
from wordspot.library import require_open
from wordspot.server.context import Context
from wordspot.server.iiif_images import service_of
from wordspot.server.models import MOST_HITS
from wordspot.view import VisibleBook, VisiblePage

_PRESENTATION = "http://iiif.io/api/presentation/2/context.json"
_SEARCH = "http://iiif.io/api/search/1/context.json"
_HITS_A_PAGE = 500
_Json = dict[str, Any]
router = APIRouter(tags=["iiif"])


@router.get("/iiif/collection.json")
def collection(context: Context) -> _Json:
    """List the open books."""
    manifests = [
        {"@id": f"{context.base}/iiif/{book.id}/manifest.json", "@type": "sc:Manifest", "label": _as_text(book.title)}
        for book in context.view.books.values()
        if book.access == "open" and book.record.readable
    ]
    own = {"@context": _PRESENTATION, "@id": f"{context.base}/iiif/collection.json", "@type": "sc:Collection"}
    return own | {"label": "Library", "manifests": manifests, "service": _search_service(f"{context.base}/iiif")}


@router.get("/iiif/search")
async def search_library(context: Context, q: str = "", page: Annotated[int, Query(ge=1)] = 1) -> _Json:
    books = [book.id for book in context.view.books.values() if book.access == "open"]
    return await context.in_turn(_search, context, f"{context.base}/iiif/search", books, q, page)


@router.get("/iiif/{book}/search")
async def search_book(context: Context, book: str, q: str = "", page: Annotated[int, Query(ge=1)] = 1) -> _Json:
    book_id = require_open(context.view.page(book, 1)).book.id
    return await context.in_turn(_search, context, f"{context.base}/iiif/{book_id}/search", [book_id], q, page)


@router.get("/iiif/{book}/manifest.json")
def manifest(context: Context, book: str) -> _Json:
    return _manifest(context, require_open(context.view.page(book, 1)).book)


def _manifest(context: Context, book: VisibleBook) -> _Json:
    root = f"{context.base}/iiif/{book.id}"
    canvases = [_canvas(context.base, page) for page in context.view.pages(book) if not page.record.error]
    return {
        "@context": _PRESENTATION,
        "@id": f"{root}/manifest.json",
        "@type": "sc:Manifest",
        "label": _as_text(book.title),
        "metadata": [{"label": _as_text(field), "value": _as_text(value)} for field, value in book.metadata.items()],
        "service": _search_service(root),
        "sequences": [{"@id": f"{root}/sequence", "@type": "sc:Sequence", "canvases": canvases}],
    }


def _search_service(root: str) -> _Json:
    return {"@context": _SEARCH, "@id": f"{root}/search", "profile": "http://iiif.io/api/search/1/search"}


def _place(base: str, page: VisiblePage) -> tuple[str, int, int]:
    """Return a page's canvas id and size, which are those of its own manifest if it came from one."""
    original, _, size = page.record.canvas.rpartition("#xywh=0,0,")
    width, height = map(int, (size or "0,0").split(","))
    own = f"{base}/iiif/{page.book.id}/canvas/{page.number}"
    return original or own, width or page.record.width, height or page.record.height


def _canvas(base: str, page: VisiblePage) -> _Json:
    (canvas, width, height), service = _place(base, page), service_of(base, page)
    image: _Json = {"@id": f"{service['@id']}/full/max/0/default.jpg", "@type": "dctypes:Image", "service": service}
    image |= {"width": page.record.width, "height": page.record.height, "format": "image/jpeg"}
    painting = {"@id": f"{service['@id']}/painting", "@type": "oa:Annotation", "motivation": "sc:painting"}
    own = {"@id": canvas, "@type": "sc:Canvas", "label": str(page.number), "width": width, "height": height}
    return own | {"images": [painting | {"on": canvas, "resource": image}]}


def _search(context: Context, service: str, books: list[str], text: str, page: int) -> _Json:
    """Viewers order hits by page and show them all alike, so only the confident ones are sent."""
    hits = (
        sorted(
            context.search(text=text, books=books, top=Collector.all_confident(MOST_HITS), whole=True),
            key=lambda hit: hit.order,
        )
        if books and text.strip()
        else []
    )
    pages = max(1, -(-len(hits) // _HITS_A_PAGE))
    if page > pages:
        raise NotFoundError(f"the hits fill only {pages} pages")
    resources, groups = list[_Json](), []
    for hit in hits[(page - 1) * _HITS_A_PAGE : page * _HITS_A_PAGE]:
        hit_page = context.view.page(hit.book_id, hit.page)
        marks = [_annotation(context.base, hit_page, box, text) for box in hit.parts or [hit.box]]
        resources += marks
        groups.append({"@type": "search:Hit", "annotations": [mark["@id"] for mark in marks], "match": _as_text(text)})

    def link(number: int) -> str:
        return f"{service}?{urlencode({'q': text} | ({'page': number} if number > 1 else {}))}"

    within = {
        "@type": "sc:Layer",
        "total": sum(len(hit.parts) or 1 for hit in hits),
        "first": link(1),
        "last": link(pages),
    }
    neighbours = {
        name: link(number) for name, number in (("prev", page - 1), ("next", page + 1)) if 1 <= number <= pages
    }
    own = {"@context": [_PRESENTATION, _SEARCH], "@id": link(page), "@type": "sc:AnnotationList", "within": within}
    return own | neighbours | {"startIndex": (page - 1) * _HITS_A_PAGE, "resources": resources, "hits": groups}


def _annotation(base: str, page: VisiblePage, box: Box, text: str) -> _Json:
    canvas, width, height = _place(base, page)
    zooms = (width / page.record.width, height / page.record.height) * 2
    region = ",".join(str(round(side * zoom)) for side, zoom in zip(box, zooms, strict=True))
    return {
        "@id": f"{base}/iiif/{page.book.id}/hit/{page.number}/{region}",
        "@type": "oa:Annotation",
        "motivation": "sc:painting",
        "resource": {"@type": "cnt:ContentAsText", "chars": _as_text(text)},
        "on": f"{canvas}#xywh={region}",
    }


def _as_text(text: str) -> str:
    """Viewers write these values into their pages as HTML."""
    return html.escape(text, quote=False) if "<" in text else text
