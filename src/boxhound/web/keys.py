"""Where a request carries its key: in a cookie for the page, or as a bearer token for a program."""

from starlette.requests import HTTPConnection
from starlette.responses import Response

from boxhound.workflows.sharing.venue import Venue

_KEPT_SECONDS = 90 * 86400


def key_in(request: HTTPConnection, host: Venue, role: str) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else request.cookies.get(_cookie(host, role), "")


def hand_over(response: Response, host: Venue, role: str, key: str) -> None:
    response.set_cookie(
        _cookie(host, role), key, _KEPT_SECONDS, secure=host.address.startswith("https:"), httponly=True
    )


def _cookie(host: Venue, role: str) -> str:
    return f"boxhound-{role}-{host.store.uuid[:12]}"  # cookies know no ports, and a machine may share several projects
