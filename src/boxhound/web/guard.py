"""Keep other web sites out. A server on 127.0.0.1 can still be reached by any page that the user has open."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_JSON_BYTES = 2_000_000
MAX_IMAGE_BYTES = 200_000_000

_IMAGE_ROUTES = ("/api/uploads", "/api/detect")
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)  # any port: tunnels change it
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = _refusal(scope["path"], Headers(scope=scope)) if scope["type"] == "http" else None
        answer = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self._app
        await answer(scope, receive, send_with_headers)


def _refusal(path: str, headers: Headers) -> tuple[int, str] | None:
    host = headers.get("host", "")
    if not _LOCAL_HOST.fullmatch(host):
        return 403, "Boxhound answers only at 127.0.0.1 or localhost."
    # Images and links send no Origin, but browsers still say where they come from.
    from_elsewhere = path.startswith("/api/") and headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    if from_elsewhere or headers.get("origin", f"http://{host}") != f"http://{host}":
        return 403, "Boxhound answers only its own page."
    if "transfer-encoding" in headers:
        return 411, "Send the body with a Content-Length."
    limit = MAX_IMAGE_BYTES if path in _IMAGE_ROUTES else MAX_JSON_BYTES
    if int(headers.get("content-length", 0)) > limit:
        return 413, f"That is over the limit of {limit // 10**6} MB."
    return None
