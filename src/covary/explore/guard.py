"""Only this machine's own page may use the server.

Any site that the user visits can send requests to a loopback port. Its `Origin` gives it away or,
if it has pointed its own name at 127.0.0.1, its `Host` does.
"""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, for `ssh -L`
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def refusal(path: str, headers: Headers) -> str | None:
    if not _LOOPBACK.fullmatch(host := headers.get("host", "")):
        return "This server answers only to 127.0.0.1 and localhost."
    # A link from elsewhere may open the page, and nothing more.
    foreign = path != "/" and headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if foreign or headers.get("origin", f"http://{host}") != f"http://{host}":
        return "This server answers only to its own page."
    return None


def guarded(app: ASGIApp) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        reason = refusal(scope["path"], Headers(scope=scope))
        answer = JSONResponse({"error": reason}, 403) if reason else app
        await answer(scope, receive, send_with_headers)

    return guard
