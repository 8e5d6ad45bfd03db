"""The regions that describe a window: a root with parts and context, or a spatial pyramid."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from boxhound.boxes import Floats
from boxhound.detector.windows import Array

PARTS = 6
PART_GRID = 8

_PART_SHAPES = ((4, 4), (3, 5), (5, 3), (2, 8), (8, 2))  # in cells: each about a quarter of the root
_LEFT_OF_COVERED = 0.3  # of a cell's energy


@dataclass(frozen=True)
class Layout:
    cells: Array  # (cells, 4): x1, y1, x2, y2 in units of the window
    context: bool  # three more regions, and each region has unit length; or else they have it together
    counted: bool = False  # a bag of features: count the nearest words, instead of taking each word's largest weight

    @classmethod
    def pyramid(cls, counted: bool) -> Layout:
        levels = (np.array([x, y, x + 1, y + 1]) / n for n in (1, 2, 4) for y, x in product(range(n), repeat=2))
        return cls(np.stack(list(levels), dtype=np.float32), False, counted)

    @classmethod
    def with_parts(cls, energy: Floats) -> Layout:
        """Each part in turn covers the most of what is left of `energy`, a map of the root."""
        left, parts = energy + 1e-9, [(0, 0, PART_GRID, PART_GRID)]
        options = [
            (x, y, x + width, y + height)
            for width, height in _PART_SHAPES
            for x, y in product(range(PART_GRID - width + 1), range(PART_GRID - height + 1))
        ]
        for _ in range(PARTS):
            x1, y1, x2, y2 = options.pop(np.argmax([left[b:d, a:c].mean() for a, b, c, d in options]))
            left[y1:y2, x1:x2] *= _LEFT_OF_COVERED
            parts.append((x1, y1, x2, y2))
        return cls(np.divide(parts, PART_GRID, dtype=np.float32), True)

    def __len__(self) -> int:
        return len(self.cells) + 3 * self.context

    def regions(self, windows: Floats) -> NDArray[np.uint8]:
        """From windows in grid steps, (regions, windows, 4): the first column and row, and how many of each.

        The context is the rest of the image: above, beside and below. Columns wrap round at 256, so both sides are one.
        """
        corner, size = np.tile(windows[:, :2], 2), np.tile(windows[:, 2:] - windows[:, :2], 2)
        edges = np.ceil(corner + size * self.cells[:, None] - 1e-3).astype(int)
        if self.context:
            (x1, y1, x2, y2), none = edges[0].T, np.zeros(len(windows), int)
            around = (
                [none, none, none + 255, y1],
                [x2, y1, np.minimum(x1, x2 - 1) + 256, y2],
                [none, y2, none + 255, none + 255],
            )
            edges = np.concatenate([edges, np.swapaxes(around, 1, 2)])
        edges[..., 2:] -= edges[..., :2]
        return edges.astype(np.uint8)

    def scales(self, squares: Array) -> Array:
        """From each region's squared length (regions, windows), the factors that normalise it."""
        lengths = np.sqrt(squares if self.context else np.broadcast_to(squares.mean(axis=0), squares.shape))
        return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
