"""A loopback web server: images, and replies that a test scripts. `fake_services` has its search APIs."""

import io
import json
import threading
import time
import zlib
from collections import Counter, defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import fake_services
import numpy as np
from PIL import Image


@dataclass
class Reply:
    body: object = b""  # bytes, JSON, or a function that yields chunks
    status: int = 200
    headers: dict = field(default_factory=dict)


class Request(NamedTuple):
    path: str
    query: dict
    headers: dict
    time: float


def encoded(image, format="JPEG", **options):
    image.save(out := io.BytesIO(), format, **options)
    return out.getvalue()


def blotches(key, size=(160, 120)):
    """An image that is like no other key's."""
    pixels = np.random.default_rng(zlib.crc32(key.encode())).integers(0, 256, (12, 16, 3), np.uint8)
    return Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC)


class FakeWeb:
    def __init__(self):
        self.photos = lambda source, words: []  # the `fake_services.Photo`s that a search finds
        self.image = lambda key: encoded(blotches(key))
        self.fixed = {}  # a reply for a path
        self.script = defaultdict(deque)  # replies for a path's next requests
        self.latency = 0
        self.requests = []
        self.most_at_once = Counter()  # by the path's first part
        self._at_once, self._lock = Counter(), threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.web = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def environment(self):
        bases = {f"BOXHOUND_{name.upper()}_URL": self.url for name in fake_services.PATHS}
        return bases | {"BOXHOUND_WORDNET_URL": self.url}

    def asked(self, start):
        return [each for each in self.requests if each.path.startswith(start)]

    def answer(self, request):
        kind = request.path.split("/")[1]
        with self._lock:
            self.requests.append(request)
            self._at_once[kind] += 1
            self.most_at_once[kind] = max(self.most_at_once[kind], self._at_once[kind])
        time.sleep(self.latency)
        with self._lock:
            self._at_once[kind] -= 1
        if self.script[request.path]:
            return self.script[request.path].popleft()
        if request.path in self.fixed:
            return self.fixed[request.path]
        if kind in ("images", "photos"):
            return Reply(self.image(request.path.split("/")[2].removesuffix(".jpg")))
        for name, path in fake_services.PATHS.items():
            if request.path == path:
                return Reply(*getattr(fake_services, name)(self, request.query))
        return Reply(b"<html>Not found</html>", 404)


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, address):
        """Clients hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        request = Request(unquote(url.path), dict(parse_qsl(url.query)), dict(self.headers), time.monotonic())
        reply = self.server.web.answer(request)
        body = json.dumps(reply.body).encode() if isinstance(reply.body, dict | list) else reply.body
        framing = {"Connection": "close"} if callable(body) else {"Content-Length": len(body)}
        self.send_response(reply.status)
        for name, value in (framing | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            for chunk in body() if callable(body) else [body]:
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass
