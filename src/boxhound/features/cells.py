"""A vector for each cell of a square grid over an image, for aligning scenes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boxhound.errors import BoxhoundError
from boxhound.features.descriptors import DESCRIPTORS, Descriptor
from boxhound.features.pretrained import get_dino
from boxhound.parallel import Progress

_CELL = 8  # pixels, for SIFT


class Cells(NamedTuple):
    name: str
    measure: Callable[[Image.Image, int], NDArray[np.float32]]  # (cells, width), row by row, given the grid's side
    load: Callable[[int, Progress], object]
    whole: Descriptor  # that goes with them, to find similar scenes

    def describe(self, pixels: Image.Image, grid: int) -> NDArray[np.float16]:
        return self.measure(pixels, grid).astype(np.float16).reshape(grid, grid, -1)


def _sift(pixels: Image.Image, grid: int) -> NDArray[np.float32]:
    """Every size of descriptor, at each cell's centre."""
    from boxhound.features.sift import SIZES, STEP, dense_sift

    grey = np.asarray(pixels.convert("L").resize((grid * _CELL,) * 2, reducing_gap=3))
    places, values = dense_sift(np.pad(grey, margin := SIZES[-1] // 2, "symmetric"))
    centres = (np.arange(grid) * _CELL + _CELL // 2 + margin) // STEP
    return np.hstack(np.split(values[np.isin(places[:, :2], centres).all(axis=1)], len(SIZES)))


CELLS = {
    "dinov2": Cells("dinov2", lambda pixels, grid: get_dino(grid).tokens(pixels)[1:], get_dino, DESCRIPTORS["dinov2"]),
    "sift": Cells("sift", _sift, lambda grid, progress: None, DESCRIPTORS["gist"]),
}


def get_cells(name: str) -> Cells:
    if name.lower() not in CELLS:
        raise BoxhoundError(f'There are no features "{name}". Choose from: {", ".join(CELLS)}.')
    return CELLS[name.lower()]
