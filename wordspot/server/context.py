"""What every route needs."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, HTTPException, Request, Response
from PIL import Image

from bovw.errors import ScanChangedError, ShardLostError, WordspotError
from wordspot.answers import Answer
from wordspot.library import Library
from wordspot.server.authentication import Authentication
from wordspot.server.metrics import Metrics
from wordspot.view import LibraryView

MOST_WAITING = 64


class Service:
    def __init__(self, library: Library, authentication: Authentication) -> None:
        self.library, self.authentication, self.metrics = library, authentication, Metrics()
        cores = os.cpu_count() or 2
        # Pictures have threads of their own, so that they never keep a search waiting for one.
        self.painters, self.searchers, self.searching = CapacityLimiter(cores), CapacityLimiter(cores + 4), 0

    @property
    def is_overloaded(self) -> bool:
        return self.searching >= self.searchers.total_tokens + MOST_WAITING


@dataclass(frozen=True)
class _Context:
    """A request is answered from one snapshot."""

    service: Service
    view: LibraryView
    base: str

    async def picture(self, draw: Callable[[], Image.Image], form: str = "JPEG") -> Response:
        def encoded() -> bytes:
            content = io.BytesIO()
            draw().save(content, form, quality=85)
            return content.getvalue()

        try:
            content = await to_thread.run_sync(encoded, limiter=self.service.painters)
        except ScanChangedError as error:
            raise HTTPException(404, str(error)) from None
        except WordspotError:  # its message would name a path of this machine
            raise HTTPException(404, "the scan of this page is missing or can't be read") from None
        return Response(content, media_type=f"image/{form.lower()}", headers={"cache-control": "private, max-age=600"})

    async def in_turn[Result](self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Run a search when a thread is free, or refuse it at once if the queue is long."""
        service = self.service
        if service.is_overloaded:
            service.metrics.refused.inc()
            raise HTTPException(503, "the server is busy; try again in a moment", {"retry-after": "1"})
        service.searching += 1
        try:
            return await to_thread.run_sync(work, *arguments, limiter=service.searchers)
        finally:
            service.searching -= 1

    def search(self, whole: bool = False, **arguments: Any) -> Answer:
        """An answer must be `whole` where its form has no way to say that it is partial."""
        answer = self.service.library.search(view=self.view, **arguments)
        self.service.metrics.observe(next(kind for kind in ("text", "image", "box") if kind in arguments), answer)
        if whole and answer.partial:
            raise ShardLostError
        return answer


async def _context(request: Request) -> _Context:
    service: Service = request.app.state.service
    return _Context(service, service.library.view, service.authentication.base(request))


Context = Annotated[_Context, Depends(_context)]
