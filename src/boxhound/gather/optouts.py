"""The ways in which a site says "not for you": robots.txt, and headers on the image itself."""

import asyncio
import re
import time
from collections.abc import Mapping

from protego import Protego
from yarl import URL

from boxhound.gather.client import Client
from boxhound.gather.failures import FetchError
from boxhound.gather.gate import Gate
from boxhound.gather.transport import Reply
from boxhound.outcomes import Outcome

_AGENT = "boxhound"
_MAX_ROBOTS_BYTES = 2_000_000
_ASK_AGAIN_SECONDS = 60
_REFUSALS = {"noai", "noimageai", "noindex", "noimageindex", "none"}
_RULES_WITH_VALUES = {"unavailable_after", "max-snippet", "max-image-preview", "max-video-preview"}


def opt_out(headers: Mapping[str, str]) -> str | None:
    """The header that opts out, if one does."""
    for line in headers.get("x-robots-tag", "").lower().splitlines():
        agent = _AGENT
        for rule in line.split(","):
            if (named := re.match(r"\s*([a-z_*][\w*-]*)\s*:", rule)) and named[1] not in _RULES_WITH_VALUES:
                agent, rule = named[1], rule[named.end() :]
            if agent in (_AGENT, "*") and (found := _REFUSALS.intersection(re.split(r"[\s;]+", rule))):
                return f"X-Robots-Tag: {min(found)}"
    return "TDM-Reservation: 1" if headers.get("tdm-reservation", "").strip() == "1" else None


class Robots:
    """Each site's robots.txt, read once, as RFC 9309 says: a missing one allows all, and an unreachable one nothing."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._locks: dict[URL, asyncio.Lock] = {}
        self._rules: dict[URL, Protego] = {}
        self._failures: dict[URL, tuple[float, Outcome, str]] = {}

    async def check(self, url: URL, gate: Gate) -> None:
        if (site := url.origin()) not in self._rules:
            async with self._locks.setdefault(site, asyncio.Lock()):
                if site not in self._rules:
                    self._rules[site] = await self._read(site, gate)
        if not self._rules[site].can_fetch(str(url), _AGENT):
            raise FetchError(Outcome.OPTED_OUT, "the site's robots.txt forbids it")

    async def _read(self, site: URL, gate: Gate) -> Protego:
        if (failure := self._failures.get(site)) and time.monotonic() < failure[0]:
            raise FetchError(*failure[1:])
        try:
            text = await self._client.get(site / "robots.txt", gate, _text, _MAX_ROBOTS_BYTES, _found)
        except FetchError as error:
            if error.outcome not in (Outcome.DEAD, Outcome.TOO_LARGE):
                self._failures[site] = time.monotonic() + _ASK_AGAIN_SECONDS, error.outcome, str(error)
                raise
            text = ""
        rules = Protego.parse(text)
        if delay := rules.crawl_delay(_AGENT):
            gate.space_out(delay)
        return rules


def _found(reply: Reply) -> bool:
    return reply.status == 200


def _text(reply: Reply) -> str:
    return reply.body.decode("utf-8-sig", "replace")
