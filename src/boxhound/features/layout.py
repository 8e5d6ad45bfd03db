"""What an encoder gives, and the sizes of the pretrained one."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

GRID = 24  # cells along each side; OWL-ViT gives one window for each
WINDOWS = GRID * GRID
WINDOW_PIXELS = 768
PATCH_PIXELS = 14  # in a cell of DINOv2
GLANCE_GRID = 12  # for a whole image's descriptor
WINDOW_WIDTH = 512
CELL_WIDTH = 384
TEXT_TOKENS = 16
SUBPIXELS, SNAP = 8, 0.4142  # a tile's edges are rounded, and never at a tie, so that any runtime cuts the same pixels


class Vectors(Protocol):
    """(views, rows, width) vectors, plain or packed. Everything done with them is linear."""

    def __matmul__(self, weights: NDArray[np.float32], /) -> NDArray[np.float32]: ...


@dataclass(frozen=True)
class Features:
    """The features of a few views. A view is a whole image or a tile of one."""

    boxes: NDArray[np.float32]  # (views, windows, 4): xyxy as shares of the view
    shift: NDArray[np.float32]  # (views, windows): a name's logit is (embedding · name + shift) * scale
    scale: NDArray[np.float32]
    embeddings: Vectors  # one for each window
    cells: Vectors  # one for each grid cell, row by row
    whole: NDArray[np.float32]  # (views, width): a unit vector for the whole view


def joined(views: Sequence[Features]) -> Features:
    """Of features that are fresh from an encoder."""
    return Features(*(np.concatenate([getattr(view, each.name) for view in views]) for each in fields(Features)))
