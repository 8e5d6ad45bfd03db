"""Keep out other web sites, which can reach even 127.0.0.1 through the user's browser; and, when shared, strangers."""

import re
from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from boxhound.web.keys import key_in
from boxhound.workflows.sharing.venue import Venue

WORKERS_ROUTES = "/api/work/"
MAX_JSON_BYTES = 2_000_000
MAX_IMAGE_BYTES = 200_000_000
MAX_TASKS_BYTES = 50_000_000  # from Label Studio

_IMAGE_LIMITS = dict.fromkeys(("/api/uploads", "/api/detect", "/api/try", "/api/similar"), MAX_IMAGE_BYTES)
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)  # any port: tunnels change it
_PROXIED = ("forwarded", "x-forwarded-for", "x-real-ip")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp, host: Venue | None, key: str = "") -> None:
        """Given a `key`, every path must start with it, and no more is asked."""
        self._app, self._host, self._key = app, host, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(HTTPConnection(scope)) if scope["type"] == "http" else None
        answer = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self._app
        await answer(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> tuple[int, str] | None:
        path = request.scope["path"]
        if not self._key:
            return _stranger(request, self._host) or _too_large(request, _IMAGE_LIMITS.get(path, MAX_JSON_BYTES))
        if not compare_digest(f"{path}/".split("/")[1].encode(errors="replace"), self._key.encode()):
            return 403, "Use the whole address that Boxhound's terminal shows."
        return _too_large(request, MAX_TASKS_BYTES)


def _stranger(request: HTTPConnection, shared: Venue | None) -> tuple[int, str] | None:
    path, headers = request.scope["path"], request.headers
    host = headers.get("host", "")
    # Behind a proxy every request seems to come from this machine, so a shared server trusts keys alone.
    if not shared and (not _LOCAL_HOST.fullmatch(host) or any(name in headers for name in _PROXIED)):
        return 403, "Boxhound answers only at 127.0.0.1 or localhost. To let others in, start it with --share."
    # Images and links send no Origin, but browsers still say where they come from.
    from_elsewhere = path.startswith("/api/") and headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
    origins = [f"http://{host}", *([f"https://{host}", "/".join(shared.address.split("/")[:3])] if shared else [])]
    if from_elsewhere or headers.get("origin", origins[0]) not in origins:
        return 403, "Boxhound answers only its own page."
    # Any route is the owner's unless it is among the workers', which check their own keys.
    if shared and path.startswith("/api/") and not path.startswith(WORKERS_ROUTES):
        key = key_in(request, shared, "owner")
        if not compare_digest(key.encode(), shared.owner_key.encode()):
            return 403, "This page is the owner's. Open the owner's link, or the invitation that you were sent."
    return None


def _too_large(request: HTTPConnection, limit: int) -> tuple[int, str] | None:
    if "transfer-encoding" in (headers := request.headers):
        return 411, "Send the body with a Content-Length."
    if int(headers.get("content-length", 0)) > limit:
        return 413, f"That is over the limit of {limit // 10**6} MB."
    return None
