"""The HTTP interface. It only reads, and clients can't name a file of this machine."""

from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from pydantic import Base64Bytes, Field
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware

from bovw.errors import BadCallError, WordspotError
from wordspot.library import Library
from wordspot.requests import Asked, first_problem, parse

MOST_TOP = 10_000
MOST_UPLOAD = 20_000_000
_Top = Annotated[int, Query(ge=1, le=MOST_TOP)]


class Posted(Asked):
    image: Base64Bytes | None = None
    top: int | None = Field(None, ge=1, le=MOST_TOP)


def make_app(library: Library) -> FastAPI:
    app = FastAPI(title="wordspot", docs_url=None, redoc_url=None)
    # Otherwise a web page could read a private library by pointing its own name at this machine.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    registry = CollectorRegistry()
    seconds = Histogram("wordspot_search_seconds", "Time to answer a search", ["kind"], registry=registry)

    def answer(**arguments: Any) -> dict[str, Any]:
        found = library.search(**arguments)
        seconds.labels(next(kind for kind in ("text", "image", "box") if kind in arguments)).observe(found.ms / 1000)
        return found.to_json()

    @app.get("/healthz")
    def health() -> dict[str, Any]:
        return {"snapshot": library.shelf.snapshot.number}

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/api/search")
    def search_text(
        q: str,
        top: _Top = 20,
        books: Annotated[list[str] | None, Query()] = None,
        script: str | None = None,
        scheme: str = "iast",
    ) -> Response:
        return JSONResponse(answer(text=q, top=top, books=books, script=script, scheme=scheme))

    @app.post("/api/search")
    async def search_posted(request: Request, top: _Top = 20) -> Response:
        body = await _body(request)
        if request.headers.get("content-type", "").startswith("image/"):
            return JSONResponse(await run_in_threadpool(answer, image=body, top=top))
        posted = parse(Posted, body)
        return JSONResponse({"id": posted.id} | await run_in_threadpool(answer, **{"top": top} | posted.arguments()))

    for kind in (WordspotError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refuse)
    return app


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_UPLOAD:
            raise HTTPException(413, f"the upload is over the limit of {MOST_UPLOAD // 10**6} MB")
    return bytes(body)


def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        return JSONResponse({"error": first_problem(error.errors())}, 400)
    return JSONResponse({"error": str(error)}, 400 if isinstance(error, BadCallError) else 500)
