"""What one labelled image teaches about each of its windows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boxhound.boxes import Floats, Labels, area, covered, iou
from boxhound.detector.windows import Array, Windows

RIGHT = 0.5  # IoU with an object
_NEAR = 0.37  # from here, a move can make a window right
_NEAR_DIFFICULT = 0.3


class Near(NamedTuple):
    """The windows of one image that are near an object of one class."""

    windows: NDArray[np.intp]
    objects: NDArray[np.intp]
    moves: Array  # from each window to its object, in window sizes


class Example:
    """The arrays are (windows, classes)."""

    def __init__(self, labels: Labels, classes: Sequence[str], image: Windows) -> None:
        windows = image.boxes[0]
        self.labels, self.grid, self.jumps = labels, image.grid, image.jumps
        self.known = np.zeros((len(windows), len(classes)), bool)  # to be wrong, unless it is on an object
        self.objects = np.full(self.known.shape, -1, np.int32)  # which one it is on; the learner says, after moving
        self.active = np.zeros_like(self.known)  # the wrong windows being trained on
        self.rows = np.full(len(windows), -1)  # where the learner keeps each window's features, once it needs them
        self.near: dict[int, Near] = {}

        for column, name in enumerate(classes):
            truth = labels.boxes.of(name)
            if labels.complete(name):
                self.known[:, column] = area(windows) > 0
                if len(regions := truth.xyxy[truth.difficult]):
                    vague = (iou(windows, regions) > _NEAR_DIFFICULT) | (covered(windows, regions) > 0.9)
                    self.known[:, column] &= ~vague.any(axis=1)
            if len(objects := truth.xyxy[~truth.difficult]):
                self._find_near(column, image, objects)

    def _find_near(self, column: int, image: Windows, objects: Floats) -> None:
        windows = image.boxes[0]
        overlaps = iou(windows, objects)
        nearest, is_near = overlaps.argmax(axis=1), overlaps.max(axis=1) > _NEAR
        # The encoder's own windows are the more exact, so a jump is right only on an object that those miss.
        spare = image.jumped & (overlaps[~image.jumped].max(axis=0)[nearest] >= RIGHT)
        if len(near := np.flatnonzero(is_near & ~spare)):
            moves = (objects[nearest[near]] - windows[near]) / np.tile(windows[near, 2:] - windows[near, :2], 2)
            self.near[column] = Near(near, nearest[near], moves.astype(np.float32))
