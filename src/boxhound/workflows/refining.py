"""What the live loop still has to encode of the images that it has: promising ones' windows, and tiles."""

import threading
from itertools import islice

from boxhound.parallel import WORKERS, Progress, silent
from boxhound.store.images import ImageRow
from boxhound.workflows.loop import Loop, Turn
from boxhound.workflows.pool import TILING

_TILED_AHEAD = 8


class Refiner:
    """One thread plans after each turn. Another works in small steps, so that it soon heeds a new plan."""

    def __init__(self, loop: Loop, progress: Progress) -> None:
        self.promising: list[int] = []
        self.untiled: list[ImageRow] = []
        self._loop, self._progress = loop, progress
        self._lock = threading.Lock()
        self._side = self._images = 0

    def plan_windows(self, turn: Turn) -> None:
        if self._loop.trainer.selective:
            wanted = self._loop.promoter.wanted(turn.known, turn.queue, turn.top_scores)
            with self._lock:
                self.promising = wanted

    def plan_tiles(self, turn: Turn) -> None:
        """Labelled images come first, and then those to be asked about soonest."""
        side = turn.known.tile_side
        first = [*turn.known.labels, *islice(turn.queue.order(), _TILED_AHEAD)] if side else []
        wanted = map(turn.images.__getitem__, first) if turn.large else turn.images.values()
        waiting = {image.id: image for image in self._loop.pool.untiled(wanted, side)}
        with self._lock:
            self.untiled = [waiting.pop(image) for image in first if image in waiting] + list(waiting.values())
            self._side, self._images = side, len(first if turn.large else turn.images)

    def promote(self) -> None:
        """An image for each core."""
        some = self.promising[:WORKERS]
        try:
            self._loop.promoter.encode(some, silent)
        finally:
            with self._lock:
                self.promising = [image for image in self.promising if image not in some]

    def tile(self) -> None:
        """One image."""
        with self._lock:
            left, self.untiled, side = self.untiled, self.untiled[1:], self._side
        total = max(self._images, len(left))
        self._progress(TILING, total - len(left), total)
        self._loop.pool.tile(left[:1], side)
        self._progress(TILING, total - len(self.untiled), total)
