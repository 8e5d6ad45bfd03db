"""Put the routes and the page together."""

import json
import logging
import mimetypes
from collections.abc import Callable
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles

from boxhound.errors import BoxhoundError, ExpiredError, NameNeededError, NotAllowedError, NotFoundError, StorageError
from boxhound.web import exploring, gathering, labelling, overseeing, results, setup, studio, working
from boxhound.web.guard import WORKERS_ROUTES, Guard
from boxhound.workflows.crawler import Crawler
from boxhound.workflows.live import LiveLoop
from boxhound.workflows.sharing.hosting import Hosting
from boxhound.workflows.sharing.venue import Venue
from boxhound.workflows.studio import Studio

_log = logging.getLogger(__name__)

_EXPLAINED = (BoxhoundError, OSError, RequestValidationError)
# The page keeps an answer and sends it again after a 5xx, but not after a 400.
_STATUSES = (
    (StorageError, 503),
    (OSError, 503),
    (NotAllowedError, 403),
    (NotFoundError, 404),
    (ExpiredError, 410),
    (NameNeededError, 422),
    (BoxhoundError, 400),
)

mimetypes.add_type("text/javascript", ".js")  # some Windows registries say otherwise, and browsers then refuse modules


def create_app(live: LiveLoop, crawler: Crawler, host: Hosting | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    if host:
        app.include_router(working.routes(host), prefix="/api")
        app.include_router(working.box_routes(live, host), prefix="/api")
        app.include_router(working.links(host))
        app.include_router(overseeing.links(host))
    for routes in (setup.routes, labelling.routes, gathering.routes):
        app.include_router(routes(live, crawler), prefix="/api")
    app.include_router(results.routes(live), prefix="/api")
    app.include_router(exploring.routes(live), prefix="/api")
    app.include_router(overseeing.routes(live, host), prefix="/api")
    return _with_page(app, host)


def create_polling_app(polls: Venue, shared: bool) -> FastAPI:
    """For `collect`, where the owner votes as the workers do."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.include_router(working.routes(polls), prefix="/api")
    app.include_router(working.links(polls))
    app.get("/")(lambda: PlainTextResponse("Open the link that you were sent, or the one in Boxhound's terminal."))
    return _with_page(app, polls if shared else None)


def create_studio_app(model: Studio, key: str, tell: Callable[[str], None]) -> FastAPI:
    """Label Studio hides our error messages from its user, so `tell` hears them too."""

    def explain(request: Request, error: Exception) -> JSONResponse:
        tell(json.loads(bytes((reply := _explain(request, error)).body))["detail"])
        return reply

    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.include_router(studio.routes(model), prefix=f"/{key}")
    app.add_middleware(Guard, host=None, key=key)
    for kind in _EXPLAINED:
        app.add_exception_handler(kind, explain)
    return app


def _with_page(app: FastAPI, host: Venue | None) -> FastAPI:
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    app.add_middleware(Guard, host=host)
    for kind in _EXPLAINED:
        app.add_exception_handler(kind, _explain)
    return app


def _explain(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        status, detail = 422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    else:
        status, detail = next(code for kind, code in _STATUSES if isinstance(error, kind)), str(error)
    if status == 503 and request.url.path.startswith(WORKERS_ROUTES):  # the cause names a file of the owner's
        _log.error("%s", detail)
        detail = "The server could not save that just now."
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
