"""What the detector knows of a candidate window: its embedding, its shape, and the grid under and around it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numba
import numpy as np
from numpy.typing import NDArray

from boxhound.detector.tiling import WHOLE, Grid

Array = NDArray[np.float32]

# As x1, y1, x2, y2 in units of the window: the root, five parts, and four strips of context.
REGIONS = np.array(
    [
        [0, 0, 1, 1],
        [0, 0, 0.5, 0.5],
        [0.5, 0, 1, 0.5],
        [0, 0.5, 0.5, 1],
        [0.5, 0.5, 1, 1],
        [0.25, 0.25, 0.75, 0.75],
        [-1 / 3, 0, 0, 1],
        [1, 0, 4 / 3, 1],
        [0, -1 / 3, 1, 0],
        [0, 1, 1, 4 / 3],
    ],
    np.float32,
)
TRAITS = 9

# OWL-ViT is shy: this brings its logits near to the scale that training gives.
NAME_OFFSET = 1.0

CUT = 0.01  # a window this near to its tile's edge probably holds only a part of its object

# The regions share edges and corners, so each is worked out once for a window.
_EDGES, _edge_of = np.unique(REGIONS, return_inverse=True)
_EDGE_OF = _edge_of.reshape(REGIONS.shape)


class Encoded(Protocol):
    """What an encoder made of a few views. `embeddings` and `cells` need only be multiplied by a matrix."""

    @property
    def boxes(self) -> Array: ...
    @property
    def shift(self) -> Array: ...
    @property
    def scale(self) -> Array: ...
    @property
    def embeddings(self) -> Any: ...
    @property
    def cells(self) -> Any: ...


@dataclass(frozen=True)
class Windows:
    """The windows of a few images that share a grid. Each image's views follow each other in `encoded`."""

    encoded: Encoded
    grid: Grid = WHOLE
    jumps: Array | None = None  # (views, more windows, 4), which follow the encoder's own in each view

    @cached_property
    def local(self) -> Array:
        """(views, windows, 4), as shares of the view."""
        return self.encoded.boxes if self.jumps is None else np.hstack([self.encoded.boxes, self.jumps])

    @cached_property
    def boxes(self) -> Array:
        """(images, windows of all views, 4), as shares of the image. One that its tile cuts off has no area."""
        if self.grid == WHOLE:
            return self.local
        frames = self.grid.frames[:, None]
        local, outer = self.local.reshape(-1, len(frames), *self.local.shape[1:]), WHOLE.frames
        cut = ((np.abs(local - outer) < CUT) & (frames != outer)).any(axis=3, keepdims=True)
        placed = np.tile(frames[..., :2], 2) + local * np.tile(frames[..., 2:] - frames[..., :2], 2)
        return (placed * ~cut).reshape(len(local), -1, 4)

    @property
    def jumped(self) -> NDArray[np.bool_]:
        """(windows of all views): which are jumps."""
        return np.tile(np.arange(self.local.shape[1]) >= self.encoded.boxes.shape[1], len(self.grid.frames))

    def by_image(self, values: Array) -> Array:
        """From (views, windows, ...) to (images, windows of all views, ...)."""
        return values.reshape(*self.boxes.shape[:2], *values.shape[2:])

    def own(self, values: Array) -> Array:
        """From (views, the encoder's windows, ...) to all windows. A jump takes the value of the cell at its centre."""
        if self.jumps is None:
            return values
        side = math.isqrt(values.shape[1])
        x, y = np.moveaxis((self.jumps[..., :2] + self.jumps[..., 2:]) * side / 2, 2, 0).astype(int).clip(0, side - 1)
        return np.hstack([values, values[np.arange(len(values))[:, None], y * side + x]])

    def name_logits(self, products: Array) -> Array:
        """From the embeddings' products with some names, to (images, windows, names)."""
        logits: Array = (products + self.encoded.shift[:, :, None]) * self.encoded.scale[:, :, None]
        return self.by_image(self.own(logits)) + NAME_OFFSET

    def traits(self) -> Array:
        """(images, windows, TRAITS): size, aspect, the encoder's sense of an object, where it is from, a constant."""
        x1, y1, x2, y2 = np.moveaxis(self.boxes, 2, 0)
        width, height = np.log(np.maximum(x2 - x1, 0.002)), np.log(np.maximum(y2 - y1, 0.002))
        size, aspect = (width + height) / 4 + 1, (width - height) / 2
        shift, scale = (self.by_image(self.own(each)) for each in (self.encoded.shift, self.encoded.scale))
        # Each is brought to about the spread of the other features.
        columns = [size, size**2, aspect, 2 * aspect**2, 5 * (shift + 0.65), (scale - 12) / 4]
        columns += [np.arange(size.shape[1]) >= self.local.shape[1], 3 * self.jumped, 2]
        out = np.empty((*size.shape, TRAITS), np.float32)
        for at, column in enumerate(columns):
            out[:, :, at] = column
        return out


Reader = Callable[[Sequence[int], Grid], Encoded]


def batches(ids: Iterable[int], grids: Mapping[int, Grid], size: int = 8) -> list[tuple[list[int], Grid]]:
    """Images that share a grid, of about `size` views: enough to hide Python's overhead, and still in cache."""
    alike: dict[Grid, list[int]] = {}
    for image in ids:
        alike.setdefault(grids.get(image, WHOLE), []).append(image)
    steps = {grid: math.ceil(size / len(grid.frames)) for grid in alike}
    return [
        (some[at : at + steps[grid]], grid) for grid, some in alike.items() for at in range(0, len(some), steps[grid])
    ]


def region_means(cells: Array, boxes: Array) -> Array:
    """The mean of one view's (cells, k) over each region of each box: (boxes, regions, k)."""
    out = np.zeros((1, len(boxes), len(REGIONS), cells.shape[1]), np.float32)
    _pool(np.ascontiguousarray(cells[None, :, None]), np.ascontiguousarray(boxes[None]), out, cells.shape[1])
    return out[0]


def region_sums(cells: Array, boxes: Array) -> Array:
    """Pool each region's own (views, cells, regions, k) scores, and add them up: (views, boxes, k)."""
    out = np.zeros((*boxes.shape[:2], 1, cells.shape[3]), np.float32)
    # None has numba compile a copy without the innermost loop, which is a third faster for one class.
    _pool(cells, np.ascontiguousarray(boxes), out, None if cells.shape[3] == 1 else cells.shape[3])
    return out[:, :, 0]


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _pool(cells: Any, boxes: Any, out: Any, channels: int | None) -> None:
    """Exact area means from integral images. A region axis of length 1, in or out, is shared by all regions."""
    images, count, maps, _ = cells.shape
    depth = 1 if channels is None else channels
    side, windows = int(np.sqrt(count) + 0.5), boxes.shape[1]
    stride = maps * depth
    line = (side + 2) * stride  # a spare row and column, for look-ups at the far edge
    sums = np.zeros((side + 2) * line, np.float64)
    cell = np.empty((2, len(_EDGES), windows), np.uint64)
    rest = np.empty((2, len(_EDGES), windows), np.float64)
    place = np.empty((2, len(_EDGES), windows), np.float64)
    values = cells.reshape(images, count, stride)
    right, down = np.uint64(stride), np.uint64(line)
    for image in range(images):
        for y in range(side):
            for x in range(side):
                at = np.uint64(y * line + x * stride)
                for k in range(right):
                    corner = sums[at + k + right] + sums[at + k + down] - sums[at + k]
                    sums[at + k + right + down] = values[image, y * side + x, k] + corner
        for axis in range(2):
            for edge in range(len(_EDGES)):
                for box in range(windows):
                    start, end = boxes[image, box, axis], boxes[image, box, axis + 2]
                    position = min(max(start + _EDGES[edge] * (end - start), 0.0), 1.0) * side
                    place[axis, edge, box] = position
                    rest[axis, edge, box] = position - np.floor(position)
                    cell[axis, edge, box] = np.uint64(position) * (down if axis else right)
        for region in range(len(_EDGE_OF)):
            x1, y1, x2, y2 = _EDGE_OF[region]
            first, slot = np.uint64(region % maps * depth), region % out.shape[2]
            for box in range(windows):
                size = (place[0, x2, box] - place[0, x1, box]) * (place[1, y2, box] - place[1, y1, box])
                if size < 1e-6:  # wholly outside the image
                    continue
                left, top, far, bottom = cell[0, x1, box], cell[1, y1, box], cell[0, x2, box], cell[1, y2, box]
                u1, v1, u2, v2 = rest[0, x1, box], rest[1, y1, box], rest[0, x2, box], rest[1, y2, box]
                for k in range(np.uint64(depth)):
                    at = first + k
                    total = (
                        _between(sums, at + far + bottom, right, down, u2, v2)
                        - _between(sums, at + left + bottom, right, down, u1, v2)
                        - _between(sums, at + far + top, right, down, u2, v1)
                        + _between(sums, at + left + top, right, down, u1, v1)
                    )
                    out[image, box, slot, k] += total / size


@numba.njit(inline="always", fastmath=True)
def _between(sums: Any, at: Any, right: Any, down: Any, u: Any, v: Any) -> Any:
    above = sums[at] + u * (sums[at + right] - sums[at])
    below = sums[at + down] + u * (sums[at + down + right] - sums[at + down])
    return above + v * (below - above)
