"""Refuse, and write down, any attempt to reach a host but this machine and the model hub."""

import os
import socket
from urllib.parse import urlsplit


def install():
    look_up, connect = socket.getaddrinfo, socket.socket.connect
    allowed = {"127.0.0.1", "::1", "localhost"}
    allowed |= {urlsplit(os.environ[name]).hostname for name in ("HF_ENDPOINT", "HTTPS_PROXY") if name in os.environ}

    def refuse(host):
        with open(os.environ["STRAYS"], "a", encoding="utf-8") as strays:  # noqa: PTH123
            print(host, file=strays)
        raise OSError(f"tests may not reach {host}")

    def guarded_look_up(host, *rest, **named):
        if host not in allowed and not f".{host}".endswith((".huggingface.co", ".hf.co")):
            refuse(host)
        found = look_up(host, *rest, **named)
        allowed.update(entry[4][0] for entry in found)
        return found

    def guarded_connect(self, address):
        if isinstance(address, tuple) and address[0] not in allowed:
            refuse(address[0])
        return connect(self, address)

    socket.getaddrinfo, socket.socket.connect = guarded_look_up, guarded_connect
