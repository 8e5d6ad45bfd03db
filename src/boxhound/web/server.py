"""Listen, on this machine only unless the project is shared, and serve until Ctrl-C."""

import os
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from boxhound.errors import BoxhoundError

if TYPE_CHECKING:
    from fastapi import FastAPI

LOCAL, EVERYWHERE = "127.0.0.1", "0.0.0.0"


def listen(port: int, host: str = LOCAL) -> socket.socket:
    # Naming the protocol makes asyncio turn off Nagle's delay, which costs some 40 ms a request.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    if os.name == "posix":  # allows a quick restart; on Windows it would let two servers share the port
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
        listener.listen()
    except OSError as error:
        listener.close()
        raise BoxhoundError(
            f"Port {port} cannot be used on {host} ({error.strerror}). "
            "Stop what is using it, or choose another with --port."
        ) from error
    return listener


def address(listener: socket.socket, for_others: bool = False) -> str:
    host, port = listener.getsockname()
    if host == EVERYWHERE:
        host = _address_on_the_network() if for_others else LOCAL
    return f"http://{host}:{port}/"


def public_address(url: str) -> str:
    """As browsers spell it in an Origin, and with a closing slash."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if (
            parts.scheme in ("http", "https")
            and parts.hostname
            and not (parts.query or parts.fragment or parts.username)
        ):
            site = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
            return f"{parts.scheme}://{site}{parts.path.rstrip('/')}/"
    raise BoxhoundError(f'"{url}" is not a web address. Write it as https://labels.example.org')


def run(app: "FastAPI", listener: socket.socket, page: str | None, is_over: Callable[[], bool] | None = None) -> None:
    """`page` is opened in a browser. `is_over` is asked now and then, on another thread."""
    import uvicorn

    config = uvicorn.Config(
        app, log_level="warning", lifespan="off", timeout_graceful_shutdown=3, timeout_keep_alive=75
    )
    if page:
        threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()
    server, stopped = uvicorn.Server(config), threading.Event()

    def watch() -> None:
        while is_over and not stopped.wait(0.5):
            server.should_exit = server.should_exit or is_over()

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    with suppress(KeyboardInterrupt):
        server.run([listener])
    stopped.set()
    watcher.join()


def _address_on_the_network() -> str:
    import psutil

    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = [
        (name.startswith(("docker", "br-", "virbr", "veth", "vEthernet", "vmnet")), each.address)
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if name in up and each.family == socket.AF_INET and not each.address.startswith(("127.", "169.254."))
    ]
    return min(found, key=lambda each: each[0], default=(False, LOCAL))[1]  # a virtual machine's network comes last
