"""One unit vector for a whole image, at a small share of the cost of its windows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boxhound.errors import BoxhoundError
from boxhound.features import gist
from boxhound.features.layout import CELL_WIDTH, GLANCE_GRID, PATCH_PIXELS
from boxhound.features.pretrained import get_dino
from boxhound.parallel import Progress

_TINY = 32


@dataclass(frozen=True)
class Descriptor:
    name: str
    width: int
    least_side: int  # pixels beyond this many along a side add nothing
    measure: Callable[[Image.Image], NDArray[np.float32]]
    load: Callable[[Progress], object] = lambda progress: None  # fetches and starts whatever is slow

    def describe(self, pixels: Image.Image) -> NDArray[np.float16]:
        values = self.measure(pixels) + 1e-4  # so that a blank image has a direction too
        return (values / np.linalg.norm(values)).astype("<f2")


def _tiny(pixels: Image.Image) -> NDArray[np.float32]:
    """Torralba, Fergus and Freeman, 2008."""
    values = np.asarray(pixels.resize((_TINY, _TINY), reducing_gap=3), np.float32).ravel()
    return values - values.mean()


def dino(grid: int) -> Descriptor:
    def measure(pixels: Image.Image) -> NDArray[np.float32]:
        return get_dino(grid).tokens(pixels)[0]

    return Descriptor("dinov2", CELL_WIDTH, grid * PATCH_PIXELS, measure, partial(get_dino, grid))


DESCRIPTORS = {
    each.name: each
    for each in (
        dino(GLANCE_GRID),
        Descriptor("gist", gist.WIDTH, gist.SIDE, gist.gist),
        Descriptor("tiny", 3 * _TINY * _TINY, 2 * _TINY, _tiny),
    )
}


def get_descriptor(name: str) -> Descriptor:
    if name.lower() not in DESCRIPTORS:
        raise BoxhoundError(f'There is no descriptor "{name}". Choose from: {", ".join(DESCRIPTORS)}.')
    return DESCRIPTORS[name.lower()]
