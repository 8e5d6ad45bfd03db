"""One unit vector for a whole image, at a small share of the cost of its windows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boxhound.errors import BoxhoundError
from boxhound.features import gist
from boxhound.features.layout import CELL_WIDTH, GLANCE_PIXELS
from boxhound.features.pretrained import get_glancer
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


DESCRIPTORS = {
    each.name: each
    for each in (
        Descriptor("dinov2", CELL_WIDTH, GLANCE_PIXELS, lambda pixels: get_glancer().embed(pixels), get_glancer),
        Descriptor("gist", gist.WIDTH, gist.SIDE, gist.gist),
        Descriptor("tiny", 3 * _TINY * _TINY, 2 * _TINY, _tiny),
    )
}


def get_descriptor(name: str) -> Descriptor:
    if name.lower() not in DESCRIPTORS:
        raise BoxhoundError(f'There is no descriptor "{name}". Choose from: {", ".join(DESCRIPTORS)}.')
    return DESCRIPTORS[name.lower()]
