"""Listen on this machine only, and serve until Ctrl-C."""

import os
import socket
import threading
import webbrowser
from contextlib import suppress
from typing import TYPE_CHECKING

from boxhound.errors import BoxhoundError

if TYPE_CHECKING:
    from boxhound.workflows.crawler import Crawler
    from boxhound.workflows.live import LiveLoop


def listen(port: int) -> socket.socket:
    # Naming the protocol makes asyncio turn off Nagle's delay, which costs some 40 ms a request.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    if os.name == "posix":  # allows a quick restart; on Windows it would let two servers share the port
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(("127.0.0.1", port))
        listener.listen()
    except OSError as error:
        listener.close()
        raise BoxhoundError(
            f"Port {port} cannot be used ({error.strerror}). Stop what is using it, or choose another with --port."
        ) from error
    return listener


def address(listener: socket.socket) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}/"


def run(live: "LiveLoop", crawler: "Crawler", listener: socket.socket, browser: bool) -> None:
    import uvicorn

    from boxhound.web.app import create_app

    app = create_app(live, crawler)
    config = uvicorn.Config(app, log_level="warning", lifespan="off", timeout_graceful_shutdown=3)
    if browser:
        threading.Thread(target=webbrowser.open, args=[address(listener)], daemon=True).start()
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
