"""Jumping windows, for objects that the encoder's own windows miss.

As in the paper, a visual word remembers where its object's box lay, and votes for that box wherever it is seen
again. Here a word is a grid cell from inside a labelled object.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from boxhound.boxes import Floats
from boxhound.detector.tiling import WHOLE
from boxhound.detector.windows import Array, Windows

# With the encoder's 576 in each view, an image of up to five views stays within 3,000 windows.
FOR_AN_IMAGE, FOR_A_TILED_VIEW = 576, 24
_WORDS_PER_OBJECT = 4
_MOST_WORDS = 256
VOTES_PER_CELL = 8
REPEAT = 0.55  # IoU with a window that is there already


@dataclass(frozen=True)
class Jumps:
    axes: Array  # (cell width, k), and the centre on them: the space that cells are compared in
    centre: Array
    words: Array  # (words, k) unit vectors
    kinds: Array  # (words, k): the mean word of each one's class
    offsets: Array  # (words, 4): from the cell's centre to the box's edges, as shares of the view
    origins: NDArray[np.intp]  # (words): the image that each is from

    @classmethod
    def none(cls) -> Jumps:
        nothing = np.zeros((0, 0), np.float32)
        return cls(nothing, nothing, nothing, nothing, nothing, np.zeros(0, np.intp))

    @classmethod
    def learn(cls, axes: Array, centre: Array, classes: Sequence[Sequence[tuple[int, Windows, Floats]]]) -> Jumps:
        """From each class's images, as (id, windows, boxes of its objects)."""
        parts = []
        for images in classes:
            found = [
                (*_words(_unit_cells(windows, axes, centre), windows, boxes), image) for image, windows, boxes in images
            ]
            words, offsets = (np.concatenate([each[part] for each in found]) for part in (0, 1))
            origins = np.repeat([each[2] for each in found], [len(each[0]) for each in found])
            some = np.random.default_rng(0).permutation(len(words))[: max(32, _MOST_WORDS // len(classes))]
            parts.append((words[some], np.tile(words.mean(axis=0), (len(some), 1)), offsets[some], origins[some]))
        return cls(axes, centre, *map(np.concatenate, zip(*parts, strict=True))) if parts else cls.none()

    def added_to(self, image: Windows, known_as: int = -1) -> Windows:
        """A labelled image must not use its own words, or training would meet better windows than detection will."""
        if not len(self.words):
            return image
        jumps = np.zeros((len(image.local), FOR_AN_IMAGE if image.grid == WHOLE else FOR_A_TILED_VIEW, 4), np.float32)
        if len(usable := np.flatnonzero(self.origins != known_as)):
            views = _unit_cells(image, self.axes, self.centre)
            # A vote's priority is how like the word its cell is, and how like the word's class.
            priorities = views @ (self.words[usable] + self.kinds[usable] / 2).T
            count = min(VOTES_PER_CELL, len(usable))
            best = np.argpartition(-priorities, count - 1)[:, :, :count]
            votes = (centres(views.shape[1])[:, None] + self.offsets[usable[best]]).clip(0, 1)
            orders = np.argsort(-np.take_along_axis(priorities, best, axis=2).reshape(len(best), -1))
            for fixed, boxes, order, out in zip(image.local, votes, orders, jumps, strict=True):
                _take_new(np.ascontiguousarray(fixed.T), boxes.reshape(-1, 4)[order], out)
        return replace(image, jumps=jumps)


def _unit_cells(image: Windows, axes: Array, centre: Array) -> Array:
    cells = image.encoded.cells @ axes - centre
    return cells / (np.linalg.norm(cells, axis=2, keepdims=True) + 1e-9)


def centres(cells: int) -> Array:
    side = math.isqrt(cells)
    return np.tile((np.indices((side, side))[::-1].reshape(2, -1).T + 0.5) / side, 2).astype(np.float32)


def _words(views: Array, image: Windows, boxes: Floats) -> tuple[Array, Array]:
    """The cells nearest to each box's centre and their offsets to it, in the closest view that holds the box."""
    frames, middles, words, offsets = image.grid.frames, centres(views.shape[1]), [], []
    for box in boxes:
        local = (box - np.tile(frames[:, :2], 2)) / np.tile(frames[:, 2:] - frames[:, :2], 2)
        view = np.flatnonzero((np.abs(local - 0.5) <= 0.5).all(axis=1)).max(initial=0)
        start, end = np.split(local[view], 2)
        away = np.abs((middles[:, :2] - (start + end) / 2) / np.maximum(end - start, 2 * middles[0, 0])).max(axis=1)
        nearest = np.argsort(away)[: np.clip((away <= 0.5).sum(), 1, _WORDS_PER_OBJECT)]
        words.append(views[view, nearest])
        offsets.append(local[view] - middles[nearest])
    return np.concatenate(words), np.concatenate(offsets, dtype=np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _take_new(fixed: Any, votes: Any, out: Any) -> None:
    """Fill `out` with the first votes that repeat no window so far. `fixed` is (4, windows), for vector units."""
    first = count = fixed.shape[1]
    have = np.empty((4, first + len(out)), np.float32)
    for edge in range(4):
        for at in range(first):
            have[edge, at] = fixed[edge, at]
    left, top, right, bottom, zero = have[0], have[1], have[2], have[3], np.float32(0)
    for vote in votes:
        x1, y1, x2, y2 = vote[0], vote[1], vote[2], vote[3]
        size, repeats = (x2 - x1) * (y2 - y1), 0
        for at in range(count):
            wide, high = min(x2, right[at]) - max(x1, left[at]), min(y2, bottom[at]) - max(y1, top[at])
            shared = max(wide, zero) * max(high, zero)
            repeats += shared > np.float32(REPEAT) * (size + (right[at] - left[at]) * (bottom[at] - top[at]) - shared)
        if size > 0 and not repeats:
            for edge in range(4):
                have[edge, count] = out[count - first, edge] = vote[edge]
            count += 1
            if count - first == len(out):
                return
