"""Hold requests to one host within its limits."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass

from boxhound.gather.failures import FetchError
from boxhound.outcomes import Outcome

PATIENCE = 90  # seconds; work that would wait longer is left for another run

_FIRST_BACK_OFF = 5
_SLACK = 1.02  # the host times a request on arrival, a little after we do

Rate = tuple[float, float]  # this much, in this many seconds


@dataclass(frozen=True)
class Limit:
    at_once: int
    calls: tuple[Rate, ...] = ()
    traffic: tuple[Rate, ...] = ()  # in bytes


class _Window:
    """What was spent within the last few seconds."""

    def __init__(self, rate: Rate) -> None:
        self._most, self._seconds = rate[0], rate[1] * _SLACK
        self._spent: deque[tuple[float, int]] = deque()
        self._total = 0

    def spend(self, amount: int) -> None:
        self._spent.append((time.monotonic(), amount))
        self._total += amount

    def wait(self) -> float:
        now = time.monotonic()
        while self._spent and self._spent[0][0] + self._seconds <= now:
            self._total -= self._spent.popleft()[1]
        return self._spent[0][0] + self._seconds - now if self._total >= self._most else 0


class Gate:
    """`async with` it around each request."""

    def __init__(self, limit: Limit, paused_until: float = 0) -> None:
        self.paused_until = paused_until  # by the wall clock, so that it can outlast this run
        self._slots = asyncio.Semaphore(limit.at_once)
        self._calls = [_Window(rate) for rate in limit.calls]
        self._traffic = [_Window(rate) for rate in limit.traffic]
        self._strikes = 0

    async def __aenter__(self) -> None:
        await self._slots.acquire()

    async def __aexit__(self, *_: object) -> None:
        self._slots.release()

    async def wait(self) -> None:
        while (seconds := self.delay()) > 0:
            if seconds > PATIENCE:
                raise FetchError(Outcome.FAILED, f"the host's rate limit allows no more for {seconds / 60:.0f} minutes")
            await asyncio.sleep(seconds)

    def delay(self) -> float:
        return max([self.paused_until - time.time(), *(each.wait() for each in self._calls + self._traffic)])

    def count_call(self) -> None:
        for window in self._calls:
            window.spend(1)

    async def count_bytes(self, size: int) -> None:
        for window in self._traffic:
            window.spend(size)
            while 0 < (seconds := window.wait()) <= PATIENCE:
                await asyncio.sleep(seconds)

    def space_out(self, seconds: float) -> None:
        self._calls.append(window := _Window((1, seconds)))
        window.spend(1)

    def pause(self, seconds: float) -> None:
        self.paused_until = max(self.paused_until, time.time() + seconds)

    def back_off(self, asked: float | None) -> None:
        """Wait as long as the host asks. If it names no time, or keeps on refusing, the wait doubles."""
        self._strikes += self.paused_until <= time.time()  # requests that were out together are one strike
        doublings = self._strikes - (1 if asked is None else 4)
        self.pause(max(asked or 0, _FIRST_BACK_OFF * 2**doublings if doublings >= 0 else 0))

    def succeed(self) -> None:
        self._strikes = 0
