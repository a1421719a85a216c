"""Who may ask, and what a browser may do with the answer.

There is no cookie: a browser would send it to every other port of 127.0.0.1 too.
"""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

STATIC = "/static/"
"""The program's own scripts and styles. They say nothing of a palace, so they need no token."""

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
        " base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
        " require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Stands before every route, so that none can forget to check."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token.encode()
        names = {"127.0.0.1", "localhost"}
        self._hosts = {f"{name}:{port}" for name in names} | (names if port == 80 else set())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").lower()
        if host not in self._hosts:
            return PlainTextResponse("palace answers only at the address that `palace ui` printed.", 403)
        if any(origin != f"http://{host}" for origin in request.headers.getlist("origin")):
            return PlainTextResponse("palace answers only its own page.", 403)
        if request.scope["path"].startswith(STATIC):
            return None
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if secrets.compare_digest(request.query_params.get("token", bearer).encode(), self._token):
            return None
        return PlainTextResponse(
            "The token is missing or out of date. Open the whole URL that `palace ui` printed.",
            401,
            {"WWW-Authenticate": "Bearer"},
        )
