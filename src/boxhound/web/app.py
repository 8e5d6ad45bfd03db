"""Put the routes and the page together."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from boxhound.errors import BoxhoundError, NotFoundError, StorageError
from boxhound.web import gathering, labelling, results, setup
from boxhound.web.guard import Guard
from boxhound.workflows.crawler import Crawler
from boxhound.workflows.live import LiveLoop

mimetypes.add_type("text/javascript", ".js")  # some Windows registries say otherwise, and browsers then refuse modules


def create_app(live: LiveLoop, crawler: Crawler) -> FastAPI:
    app = FastAPI(openapi_url=None)
    for routes in (setup.routes, labelling.routes, gathering.routes):
        app.include_router(routes(live, crawler), prefix="/api")
    app.include_router(results.routes(live), prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    app.add_middleware(Guard)
    for kind in (BoxhoundError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app


def _explain(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"detail": f"{'.'.join(map(str, first['loc']))}: {first['msg']}"}, 422)
    # The page keeps an answer and sends it again after a 5xx, but not after a 400.
    status = 503 if isinstance(error, StorageError | OSError) else 404 if isinstance(error, NotFoundError) else 400
    return JSONResponse({"detail": str(error).encode(errors="replace").decode()}, status)
