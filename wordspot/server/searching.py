"""The search API."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse

from bovw.search.collector import Collector
from wordspot.requests import parse
from wordspot.server.context import Context
from wordspot.server.hit_ids import id_of, resolve_id
from wordspot.server.models import MOST_HITS, AnswerModel, Options, Posted, QueryString
from wordspot.server.snippets import within_snippets

MOST_UPLOAD = 20_000_000
_MOST_EXPORTED = 200_000
_LESS_LIKELY = 24
_BODIES = {
    "application/json": {"schema": Posted.model_json_schema()},
    "image/*": {"schema": {"type": "string", "format": "binary"}},
}
router = APIRouter(tags=["search"])


@router.get("/api/search", response_model=AnswerModel)
async def search(context: Context, asked: Annotated[QueryString, Query()]) -> Response:
    """Find a typed word, or the word in a box on a page."""
    box = asked.box and [int(side) for side in asked.box.split(",")]
    query = {"text": asked.q, "box": box, "book": asked.book, "page": asked.page}
    return await context.in_turn(_answer, context, asked, query)


@router.post(
    "/api/search", response_model=AnswerModel, openapi_extra={"requestBody": {"required": True, "content": _BODIES}}
)
async def search_posted(context: Context, request: Request, options: Annotated[Options, Query()]) -> Response:
    """Find the word in a picture, sent as the body, or any query sent as JSON."""
    body = await _body(request)
    if request.headers.get("content-type", "").startswith(("image/", "application/octet-stream")):
        return await context.in_turn(_answer, context, options, {"image": body})
    posted = parse(Posted, body)
    options = options.model_copy(
        update={name: getattr(posted, name) for name in posted.model_fields_set & Options.model_fields.keys()}
    )
    query = {name: getattr(posted, name) for name in ("text", "image", "box", "file", "book", "page", "source")}
    return await context.in_turn(_answer, context, options, query, posted.id)


def _answer(context: Context, options: Options, query: dict[str, Any], number: Any = None) -> Response:
    view, end = context.view, options.offset + options.top
    collector = Collector.best(end)
    if options.all or options.order == "reading":
        collector = Collector.all_confident(MOST_HITS, spare=_LESS_LIKELY)
    marks = {
        name: [
            (page.book.id, page.number, box)
            for page, box in (resolve_id(view, hit_id) for hit_id in getattr(options, name))
        ]
        for name in ("right", "wrong")
    }
    answer = context.search(
        **{name: value for name, value in query.items() if value is not None} | marks,
        **options.model_dump(include={"books", "where", "script", "scheme"}),
        top=Collector.all_confident(_MOST_EXPORTED) if options.format == "csv" else collector,
        whole=options.format == "csv",
    )
    hits = within_snippets(view, answer.hits)
    if options.order == "reading":
        hits.sort(key=lambda hit: (not hit.confident, hit.order))
    if options.format == "csv":
        if not answer.complete:
            raise HTTPException(
                400, f"there are over {_MOST_EXPORTED:,} hits; narrow the search, or use `wordspot search --all`"
            )
        headers = {"content-disposition": 'attachment; filename="wordspot-hits.csv"'}
        return Response(replace(answer, hits=hits).to_csv(), media_type="text/csv", headers=headers)
    more = end < len(hits) or (len(answer.hits) == collector.least == end < MOST_HITS)
    shown = [
        hit.to_json() | {"id": id_of(view, hit, hit.box), "snippet_only": view.books[hit.book_id].access != "open"}
        for hit in hits[options.offset : end]
    ]
    extras = {"id": number, "counts": answer.counts(), "next_offset": end if more else None, "hits": shown}
    return JSONResponse(replace(answer, hits=[]).to_json() | extras)


async def _body(request: Request) -> bytes:
    too_large, body = HTTPException(413, f"the upload is over the limit of {MOST_UPLOAD // 10**6} MB"), bytearray()
    if int(request.headers.get("content-length", 0)) > MOST_UPLOAD:
        raise too_large
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_UPLOAD:
            raise too_large
    return bytes(body)
