"""The labelled images, and the features of those of their windows that training has needed."""

import threading
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from boxhound.boxes import Labels
from boxhound.detector.examples import Example
from boxhound.detector.jumps import Jumps
from boxhound.detector.space import WIDTH, Space
from boxhound.detector.tiling import WHOLE, Grid
from boxhound.detector.windows import Reader, Windows
from boxhound.parallel import parallel_map


class Bank:
    def __init__(self, classes: Sequence[str], space: Space, read: Reader, jumps: Jumps) -> None:
        self.examples: dict[int, Example] = {}
        self.rows = np.empty((4096, WIDTH), np.int16)
        self.jumps = jumps
        self._classes, self._space, self._read = classes, space, read
        self._used = 0
        self._lock = threading.Lock()

    def update(self, labelled: Mapping[int, Labels], grids: Mapping[int, Grid]) -> list[Example]:
        """Hold these images and no others. Returns the examples that came or went."""
        old = self.examples

        def example(image: int) -> Example:
            grid = grids.get(image, WHOLE)
            windows = self.jumps.added_to(Windows(self._read([image], grid), grid), image)
            made = Example(labelled[image], self._classes, windows)
            if image in old and old[image].grid == grid:
                made.rows = old[image].rows
            if made.near:
                self.keep(image, made, np.concatenate([near.windows for near in made.near.values()]))
            return made

        same = {i for i in old if i in labelled and (old[i].labels, old[i].grid) == (labelled[i], grids.get(i, WHOLE))}
        changed = [image for image in labelled if image not in same]
        made = dict(zip(changed, parallel_map(example, changed), strict=True))
        self.examples = {image: made.get(image) or old[image] for image in labelled}
        return [*made.values(), *(old[image] for image in old.keys() - same)]

    def windows(self, images: Sequence[int], grid: Grid) -> Windows:
        jumps = [each for image in images if (each := self.examples[image].jumps) is not None]
        return Windows(self._read(images, grid), grid, np.concatenate(jumps) if jumps else None)

    def keep(self, image: int, example: Example, windows: NDArray[np.intp]) -> None:
        """See that these windows have rows."""
        if not len(missing := windows[example.rows[windows] < 0]):
            return
        missing = np.unique(missing)
        rows = self._space.rows(Windows(self._read([image], example.grid), example.grid, example.jumps), missing)
        with self._lock:
            start, self._used = self._used, self._used + len(rows)
            if self._used > len(self.rows):
                grown = np.empty((2 * self._used, WIDTH), np.int16)
                grown[:start] = self.rows[:start]
                self.rows = grown
            self.rows[start : self._used] = rows
            example.rows[missing] = np.arange(start, self._used)
