"""Progress on stderr: a bar in a terminal, and a line now and then in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from boxhound.parallel import Progress

_LOG_SECONDS = 10


@contextmanager
def progress_bars() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _log_lines()
        return
    from rich import progress as rich
    from rich.console import Console

    columns = rich.TextColumn("{task.description}"), rich.BarColumn(), rich.MofNCompleteColumn()
    bars = rich.Progress(
        *columns,
        rich.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    tasks: dict[str, Any] = {}
    lock = threading.Lock()

    def show(stage: str, done: int, total: int) -> None:
        with lock:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
                bars.start()
            bars.update(tasks[stage], completed=done, total=total)
            if done >= total:
                bars.remove_task(tasks.pop(stage))
                if not tasks:
                    bars.stop()

    try:
        yield show
    finally:
        bars.stop()


def _log_lines() -> Progress:
    last: dict[str, float] = {}

    def show(stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if stage not in last or now - last[stage] > _LOG_SECONDS:
            last[stage] = now
            print(f"{stage}: {done}/{total}", file=sys.stderr, flush=True)

    return show
