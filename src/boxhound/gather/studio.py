"""Fetch a Label Studio's images and annotations. Its token goes to no other host."""

import json
from typing import Any

import aiohttp
from yarl import URL

from boxhound.errors import BoxhoundError
from boxhound.gather.addresses import web_url
from boxhound.gather.background import Background
from boxhound.gather.client import Client
from boxhound.gather.download import Downloader
from boxhound.gather.failures import FetchError
from boxhound.gather.settings import Settings
from boxhound.gather.transport import REDIRECTS

MAX_BYTES = 500_000_000

_USUAL = "http://localhost:8080"
_ADVICE = "Set LABEL_STUDIO_API_KEY to a personal access token, and check --url."


class StudioClient:
    """A `url` or `token` that is given outranks what Label Studio says of itself."""

    def __init__(self, settings: Settings, url: str | None, token: str | None) -> None:
        self._settings, self._given = settings, (url, token)
        self.meet("", "")

    def meet(self, url: str, token: str) -> None:
        try:
            self._home, self._token = web_url(self._given[0] or url or _USUAL), self._given[1] or token
        except FetchError as error:
            raise BoxhoundError(f"Label Studio's address cannot be used: {error}. Give it with --url.") from error

    def image(self, address: str) -> bytes:
        return Background(self._get(address)).result()

    def tasks(self, project: int) -> Any:
        """Those that are annotated."""
        return json.loads(Background(self._get(f"/api/projects/{project}/export?exportType=JSON")).result())

    async def _get(self, address: str) -> bytes:
        try:
            if (url := self._located(address)).origin() == self._home.origin():
                if isinstance(found := await self._from_home(url), bytes):
                    return found
                url = found  # in cloud storage, by a signed link
            async with Client(self._settings) as client:
                return (await Downloader(client).fetch(str(url), "label-studio")).content
        except (FetchError, aiohttp.ClientError, TimeoutError) as error:
            raise BoxhoundError(f"Could not fetch {address.partition('?')[0]}: {error or 'it timed out'}.") from error

    def _located(self, address: str) -> URL:
        return web_url(str(self._home).rstrip("/") + address if address.startswith("/") else address)

    async def _from_home(self, url: URL) -> bytes | URL:
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(self._settings.timeout)) as session:
            headers = {"Authorization": f"Token {self._token}"} if self._token else {}
            if self._token.count(".") == 2:  # a personal token buys a short-lived one
                refresh, body = self._located("/api/token/refresh/"), {"refresh": self._token}
                async with session.post(refresh, json=body, allow_redirects=False) as reply:
                    if reply.status != 200:
                        raise BoxhoundError(f"Label Studio refused the token ({reply.status}). {_ADVICE}")
                    headers = {"Authorization": f"Bearer {(await reply.json())['access']}"}
            async with session.get(url, headers=headers, allow_redirects=False) as reply:
                if reply.status in REDIRECTS and "location" in reply.headers:
                    return web_url(reply.headers["location"], url)
                if reply.status != 200:
                    raise BoxhoundError(f"Label Studio answered {reply.status} for {url.path}. {_ADVICE}")
                content = bytearray()
                async for chunk in reply.content.iter_any():
                    content += chunk
                    if len(content) > MAX_BYTES:
                        raise BoxhoundError(f"{url.path} is over the limit of {MAX_BYTES // 10**6} MB.")
                return bytes(content)
