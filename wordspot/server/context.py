"""What every route needs."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, HTTPException, Request, Response
from PIL import Image
from prometheus_client import Histogram

from bovw.errors import WordspotError
from wordspot.answers import Answer
from wordspot.library import Library
from wordspot.server.door import Door
from wordspot.shelf import Shelf


@dataclass(frozen=True)
class Service:
    library: Library
    door: Door
    seconds: Histogram
    painters: CapacityLimiter
    """Pictures have threads of their own, so that they never keep a search waiting for one."""


@dataclass(frozen=True)
class _Context:
    """A request is answered from one snapshot."""

    service: Service
    shelf: Shelf
    base: str

    async def picture(self, draw: Callable[[], Image.Image], form: str = "JPEG") -> Response:
        def encoded() -> bytes:
            content = io.BytesIO()
            draw().save(content, form, quality=85)
            return content.getvalue()

        try:
            content = await to_thread.run_sync(encoded, limiter=self.service.painters)
        except WordspotError:  # its message would name a path of this machine
            raise HTTPException(404, "the scan of this page is missing or can't be read") from None
        return Response(content, media_type=f"image/{form.lower()}", headers={"cache-control": "private, max-age=600"})

    def search(self, **arguments: Any) -> Answer:
        answer = self.service.library.search(shelf=self.shelf, **arguments)
        self.service.seconds.labels(next(kind for kind in ("text", "image", "box") if kind in arguments)).observe(
            answer.ms / 1000
        )
        return answer


async def _context(request: Request) -> _Context:
    service: Service = request.app.state.service
    return _Context(service, service.library.shelf, service.door.base(request))


Context = Annotated[_Context, Depends(_context)]
