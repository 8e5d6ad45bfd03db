"""Run network work on a thread of its own, so that callers need no event loop, and may have one."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Generic, TypeVar

from boxhound.errors import first_cause

Result = TypeVar("Result")


class Background(Generic[Result]):
    def __init__(self, work: Coroutine[Any, Any, Result]) -> None:
        self._future: Future[Result] = Future()
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(work)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return not self._future.done()

    def result(self) -> Result:
        """Wait for the end. Ctrl-C stops the work too."""
        try:
            return self._future.result()
        finally:
            self.stop()

    def stop(self) -> None:
        with suppress(RuntimeError):  # the loop has closed already
            self._loop.call_soon_threadsafe(self._task.cancel)
        self._thread.join(10)

    def _run(self) -> None:
        try:
            self._future.set_result(self._loop.run_until_complete(self._task))
        except BaseException as error:
            self._future.set_exception(first_cause(error))
        finally:
            self._loop.close()
