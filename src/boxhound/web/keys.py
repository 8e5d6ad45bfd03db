"""Where a request carries its key: in a cookie for the page, or as a bearer token for a program."""

from starlette.requests import HTTPConnection
from starlette.responses import Response

from boxhound.workflows.sharing.hosting import Hosting

_KEPT_SECONDS = 90 * 86400


def key_in(request: HTTPConnection, host: Hosting, role: str) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else request.cookies.get(_cookie(host, role), "")


def hand_over(response: Response, host: Hosting, role: str, key: str) -> None:
    response.set_cookie(
        _cookie(host, role), key, _KEPT_SECONDS, secure=host.address.startswith("https:"), httponly=True
    )


def _cookie(host: Hosting, role: str) -> str:
    return f"boxhound-{role}-{host.store.uuid[:12]}"  # cookies know no ports, and a machine may share several projects
