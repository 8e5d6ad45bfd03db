"""What an encoder gives, and the sizes of the pretrained one."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

GRID = 24  # cells along each side; OWL-ViT gives one window for each
WINDOW_PIXELS = 768
GRID_PIXELS = 336
WINDOW_WIDTH = 512
CELL_WIDTH = 384
TEXT_TOKENS = 16


class Vectors(Protocol):
    """(images, rows, width) vectors, plain or packed. Everything done with them is linear."""

    def __matmul__(self, weights: NDArray[np.float32], /) -> NDArray[np.float32]: ...


@dataclass(frozen=True)
class Features:
    """The features of a few images; the first axis of each field is the image."""

    boxes: NDArray[np.float32]  # (images, windows, 4): xyxy as shares of the image
    shift: NDArray[np.float32]  # (images, windows): a name's logit is (embedding · name + shift) * scale
    scale: NDArray[np.float32]
    embeddings: Vectors  # one for each window
    cells: Vectors  # one for each grid cell, row by row
    whole: NDArray[np.float32]  # (images, width): a unit vector for the whole image
