"""When an image is cut into tiles, and how. The encoders see few pixels, so a small object needs a closer view."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boxhound.boxes import Floats, area

MOST_TILES = 100  # for each image

OVERLAP = 1 / 6  # of a tile
STRETCH = 0.25  # of a tile, that is shared among the others before one more is added
_LEAST_SIDE = 320  # pixels; a closer view shows nothing more
_SIDES_PER_DOUBLING = 3  # few sizes are in use, so that new labels seldom call for new tiles

# The share of objects that no window fits, by their size as a share of the view.
_SIZES, _MISSED = (0.015, 0.03, 0.045, 0.06), (0.75, 0.33, 0.15, 0.0)
_TOLERATED = 0.025
_DOUBT = 0.25  # more is tolerated while the images are few: this, divided by their number
_TOLERATED_ONCE_TILED = 0.015  # or a project near the limit would go back and forth
_SMALL = 0.04
_WANTED_SIZE = 0.035  # of a small object, in its tile


class Grid(NamedTuple):
    columns: int
    rows: int

    @property
    @cache  # noqa: B019 (there are few grids)
    def frames(self) -> NDArray[np.float32]:
        """(views, 4), as shares of the image: the whole of it, and then each tile."""
        if self == WHOLE:
            return np.array([[0, 0, 1, 1]], np.float32)
        size = 1 / (np.array(self) * (1 - OVERLAP) + OVERLAP)
        corners = np.indices(self).reshape(2, -1).T * size * (1 - OVERLAP)
        return np.vstack([WHOLE.frames, np.hstack([corners, corners + size]).round(6)], dtype=np.float32)


WHOLE = Grid(1, 1)


@lru_cache(maxsize=4096)
def grid_for(width: int, height: int, tile_side: int) -> Grid:
    """Tiles of about `tile_side` pixels, or none if that is 0."""
    if not tile_side:
        return WHOLE

    def count(length: int, side: float) -> int:
        return max(1, math.ceil((length / side - OVERLAP) / (1 - OVERLAP) - STRETCH))

    # The long side sets the tile's size, and the short one keeps it about square.
    long, short = max(width, height), min(width, height)
    for along in range(min(count(long, tile_side), MOST_TILES), 1, -1):
        across = count(short, long / (along * (1 - OVERLAP) + OVERLAP))
        if along * across <= MOST_TILES:
            return Grid(along, across) if width >= height else Grid(across, along)
    return WHOLE


def choose_tile_side(labelled: Sequence[tuple[Floats, int, int]]) -> int:
    """The side in pixels that some images, oldest first, call for; or 0. Each is its boxes, width and height."""
    if not (labelled := [each for each in labelled if len(each[0])]):
        return 0
    pixels = np.sqrt(area(np.concatenate([each[0] for each in labelled])))
    counts = np.array([len(each[0]) for each in labelled])
    images = np.repeat([each[1:] for each in labelled], counts, axis=0)
    sizes = pixels / np.sqrt(images.prod(axis=1))
    missed = np.interp(sizes, _SIZES, _MISSED).cumsum()[counts.cumsum() - 1] / counts.cumsum()  # after each image
    if missed[-1] <= _TOLERATED_ONCE_TILED or (missed <= _TOLERATED + _DOUBT / np.arange(1, len(counts) + 1)).all():
        return 0
    small = sizes <= max(_SMALL, sizes.min())
    side = min(np.median(pixels[small]) / _WANTED_SIZE, np.median(images[small].max(axis=1)) / 1.5)
    steps = max(0, round(_SIDES_PER_DOUBLING * math.log2(max(side, 1) / _LEAST_SIDE)))
    return round(_LEAST_SIDE * 2 ** (steps / _SIDES_PER_DOUBLING))
