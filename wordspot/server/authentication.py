"""Who may use the server, and under which address they know it."""

import hmac
from dataclasses import dataclass
from urllib.parse import urlsplit

import regex
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("127.0.0.1", "localhost", "::1")
LOOPBACK_ORIGINS = r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?"
_COOKIE = "wordspot_token"
_ASK_FOR_TOKEN = """<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">
<title>wordspot</title>
<main><h1>This library is private</h1><form><label>Its token <input name="token" type="password" required></label>
<button>Enter</button></form></main></html>"""
_SAFETY_HEADERS = {"x-content-type-options": "nosniff", "referrer-policy": "same-origin"}
_OWN_CONTENT_ONLY = "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; worker-src blob:"


@dataclass(frozen=True)
class Authentication:
    token: str | None = None
    public: bool = False
    base_url: str | None = None
    allow_origin: str | None = None

    def base(self, request: Request) -> str:
        """Return the server's address as this client knows it, with no slash at the end."""
        if self.base_url:
            return self.base_url.rstrip("/")
        forwarded = {
            name: request.headers.get(f"x-forwarded-{name}", "").split(",")[0].strip()
            for name in ("proto", "host", "prefix")
        }
        scheme, host = forwarded["proto"] or request.url.scheme, forwarded["host"] or request.url.netloc
        base = f"{scheme}://{host}{forwarded['prefix']}"
        return base.rstrip("/") if regex.fullmatch(r"https?://[\w.:\[\]/~%-]+", base) else ""

    def refusal(self, request: Request) -> Response | None:
        if request.scope["path"] in ("/healthz", "/readyz"):
            return None
        if self.token:
            return self._without_token(request, self.token)
        # Otherwise any web page could read a private library, by pointing its own name at this machine.
        if self.public or request.url.hostname in (*LOOPBACK, urlsplit(self.base_url or "//localhost").hostname):
            return None
        return JSONResponse({"error": "the server does not go by this name; start it with --base-url"}, 400)

    @property
    def allowed_origins(self) -> list[str]:
        """The sites whose pages may read the answers, beside this machine's. A token is never sent on their behalf."""
        if self.public or self.token:
            return ["*"]
        return [self.allow_origin.rstrip("/")] if self.allow_origin else []

    def _without_token(self, request: Request, token: str) -> Response | None:
        key = hmac.new(token.encode(), b"cookie", "sha256").hexdigest()
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if _same(request.query_params.get("token", ""), token):
            response = RedirectResponse(f"?{request.url.remove_query_params('token').query}", 303)
            response.set_cookie(_COOKIE, key, httponly=True, secure=self.base(request).startswith("https"))
            return response
        if _same(bearer, token) or _same(request.cookies.get(_COOKIE, ""), key):
            return None
        if "text/html" in request.headers.get("accept", ""):
            return HTMLResponse(_ASK_FOR_TOKEN, 401)
        return JSONResponse(
            {"error": "give the token, as `Authorization: Bearer TOKEN`"}, 401, {"www-authenticate": "Bearer"}
        )


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


@dataclass
class AuthenticationMiddleware:
    app: ASGIApp
    authentication: Authentication

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        # A proxy may pass its path prefix on, or strip it.
        prefix = urlsplit(self.authentication.base(Request(scope))).path
        if prefix and f"{scope['path']}/".startswith(f"{prefix}/"):
            if scope["path"] == prefix:
                return await RedirectResponse(f"{prefix.rpartition('/')[2]}/")(scope, receive, send)
            scope["path"] = scope["path"].removeprefix(prefix)
        request = Request(scope)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(
                    _SAFETY_HEADERS | {"vary": "Origin, X-Forwarded-Host, X-Forwarded-Prefix, X-Forwarded-Proto"}
                )
                headers.setdefault("content-security-policy", _OWN_CONTENT_ONLY)
            await send(message)

        return await (self.authentication.refusal(request) or self.app)(scope, receive, with_headers)
