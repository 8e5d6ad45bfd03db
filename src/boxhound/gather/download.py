"""Fetch one image."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from yarl import URL

from boxhound.errors import TooLargeError, UnreadableImageError
from boxhound.gather.client import Client
from boxhound.gather.failures import FetchError
from boxhound.gather.gate import Gate
from boxhound.gather.optouts import Robots, opt_out
from boxhound.gather.sources import SOURCES
from boxhound.gather.transport import Reply
from boxhound.images import load_image
from boxhound.outcomes import Outcome
from boxhound.parallel import WORKERS

MAX_BYTES = 50_000_000
MAX_PIXELS = 64_000_000

_decoders = ThreadPoolExecutor(WORKERS)


class Download(NamedTuple):
    content: bytes
    format: str  # as the bytes say, whatever the URL and the headers do


class Downloader:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._robots = Robots(client)

    async def fetch(self, address: str, source: str) -> Download:
        """Raises `FetchError` unless it is a whole image that we may have."""

        async def admit(url: URL) -> Gate:
            gate = self._gate(url, source)
            await self._robots.check(url, gate)
            return gate

        content = await self._client.get(address, admit, _content, MAX_BYTES, _wanted)
        return await asyncio.get_running_loop().run_in_executor(_decoders, _identify, content)

    def _gate(self, url: URL, source: str) -> Gate:
        """A service's limits cover all its image hosts together, however a link to one was found."""
        for name, each in SOURCES.items():
            if each.media and (name == source or f".{url.host}".endswith(each.media_hosts)):
                return self._client.gate(f"{name} images", each.media)
        return self._client.gate(f"{url.host}:{url.port}")


def _wanted(reply: Reply) -> bool:
    return reply.status == 200 and not opt_out(reply.headers)


def _content(reply: Reply) -> bytes:
    if reply.status != 200:
        # A signed link or a blocked address may work another day.
        outcome = Outcome.FAILED if reply.status in (401, 403, 408) else Outcome.DEAD
        raise FetchError(outcome, f"the host answered {reply.status}")
    if header := opt_out(reply.headers):
        raise FetchError(Outcome.OPTED_OUT, f"the host sent {header}")
    return reply.body


def _identify(content: bytes) -> Download:
    try:
        return Download(content, load_image(content, least_side=1, max_pixels=MAX_PIXELS).format)
    except UnreadableImageError as error:
        outcome = Outcome.TOO_LARGE if isinstance(error, TooLargeError) else Outcome.NOT_AN_IMAGE
        raise FetchError(outcome, str(error)) from None
