"""The HTTP interface. It only reads, and clients can't name a file or an address for it to open."""

import logging
from importlib.metadata import version
from pathlib import Path
from typing import Any

import fastapi_offline
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from bovw.errors import BadCallError, ForbiddenError, NotFoundError, ShardLostError, WordspotError
from wordspot.library import Library
from wordspot.requests import first_problem
from wordspot.server import books, iiif, iiif_images, searching, watching
from wordspot.server.authentication import LOOPBACK_ORIGINS, Authentication, AuthenticationMiddleware
from wordspot.server.context import Service
from wordspot.server.models import Problem

_STATIC = Path(__file__).with_name("static")


def make_app(library: Library, authentication: Authentication) -> FastAPI:
    refusals: dict[int | str, dict[str, Any]] = {"4XX": {"model": Problem}}
    app = FastAPI(
        title="wordspot",
        version=version("wordspot"),
        docs_url=None,
        redoc_url=None,
        responses=refusals,
        servers=[{"url": "."}],
        redirect_slashes=False,
    )
    app.state.service = Service(library, authentication)
    app.add_middleware(AuthenticationMiddleware, authentication=authentication)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=authentication.allowed_origins,
        allow_origin_regex=LOOPBACK_ORIGINS,
        allow_methods=["GET", "POST"],
        allow_headers=["authorization"],
    )
    for module in (searching, books, iiif, iiif_images, watching):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.mount("/swagger", StaticFiles(directory=Path(fastapi_offline.__file__).with_name("static")))

    @app.get("/", include_in_schema=False)
    def reading_room() -> Response:
        return FileResponse(_STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    def api_pages() -> Response:
        return FileResponse(_STATIC / "docs.html")

    for kind in (WordspotError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refuse)
    return app


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        return JSONResponse({"error": first_problem(error.errors())}, 400)
    if isinstance(error, BadCallError):
        return JSONResponse({"error": str(error)}, {NotFoundError: 404, ForbiddenError: 403}.get(type(error), 400))
    if isinstance(error, ShardLostError):
        return JSONResponse({"error": str(error)}, 503, {"retry-after": "2"})
    logging.getLogger("wordspot").error("%s", error)
    return JSONResponse({"error": "the index can't be read; the server's log says why"}, 503)
