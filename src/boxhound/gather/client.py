"""Requests as a good guest makes them: within each host's limits, backing off, and checking every redirect."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from itertools import count
from typing import TypeVar

from yarl import URL

from boxhound.gather.addresses import web_url
from boxhound.gather.failures import FetchError, PassingError
from boxhound.gather.gate import Gate, Limit
from boxhound.gather.settings import Settings
from boxhound.gather.transport import REDIRECTS, Reply, Transport
from boxhound.outcomes import Outcome

MAX_REDIRECTS = 5
AT_ONCE = 32
AT_ONCE_PER_HOST = 6

_LONGEST_PAUSE = 86400

Result = TypeVar("Result")
# Gives the gate for a URL about to be asked for, or raises if it must not be.
Admit = Callable[[URL], Awaitable[Gate]]


class Client:
    """An async context manager. `pauses` has, for each gate, the time until which an earlier run was told to wait."""

    def __init__(self, settings: Settings, pauses: Mapping[str, float] | None = None) -> None:
        self.settings = settings
        self._pauses = pauses or {}
        self._gates: dict[str, Gate] = {}
        self._slots = asyncio.Semaphore(settings.concurrency or AT_ONCE)
        self._transport = Transport(settings)

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._transport.close()

    def gate(self, name: str, limit: Limit | None = None) -> Gate:
        if name not in self._gates:
            limit = limit or Limit(self.settings.concurrency or AT_ONCE_PER_HOST)
            self._gates[name] = Gate(limit, self._pauses.get(name, 0))
        return self._gates[name]

    def pauses(self) -> dict[str, float]:
        now = time.time()
        return {name: gate.paused_until for name, gate in self._gates.items() if gate.paused_until > now}

    async def get(
        self,
        address: str | URL,
        admit: Admit | Gate,
        read: Callable[[Reply], Result],
        max_bytes: int,
        wanted: Callable[[Reply], bool] = lambda reply: True,
        tries: int = 3,
    ) -> Result:
        """What `read` makes of the last reply. It raises `PassingError` to have the request made again."""
        url = web_url(str(address))
        for _ in range(MAX_REDIRECTS + 1):
            gate = admit if isinstance(admit, Gate) else await admit(url)
            for attempt in count(1):
                reply = None
                try:
                    reply = await self._send(url, gate, max_bytes, wanted)
                    if reply.status == 429 or reply.status >= 500:
                        raise PassingError(f"the host answered {reply.status}", throttled=reply.status == 429)
                    if reply.status in REDIRECTS and "location" in reply.headers:
                        break
                    result = read(reply)
                    gate.succeed()
                    return result
                except PassingError as error:
                    asked = retry_after(reply.headers) if reply else None
                    if error.throttled or asked is not None:
                        gate.back_off(asked)
                    if attempt == tries:
                        raise
                    await asyncio.sleep(2**attempt / 4)
            assert reply
            url = web_url(reply.headers["location"], url)
        raise FetchError(Outcome.DEAD, f"it redirects more than {MAX_REDIRECTS} times")

    async def _send(self, url: URL, gate: Gate, max_bytes: int, wanted: Callable[[Reply], bool]) -> Reply:
        async with gate:
            while True:
                await gate.wait()  # without a slot, which other hosts can use meanwhile
                async with self._slots:
                    if gate.delay() <= 0:
                        gate.count_call()
                        return await self._transport.get(url, max_bytes, wanted, gate.count_bytes)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a Retry-After header asks for."""
    text = headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        if text.replace(".", "", 1).isdecimal():
            return min(float(text), _LONGEST_PAUSE)
        when = parsedate_to_datetime(text)
        return min(max(when.replace(tzinfo=when.tzinfo or UTC).timestamp() - time.time(), 0), _LONGEST_PAUSE)
    return None
