"""A scorer for the windows that look like one box, which needs no training."""

import numpy as np

from boxhound.boxes import iou
from boxhound.detector.scoring import Linear
from boxhound.detector.windows import REGIONS, TRAITS, Array, Windows, region_means

_SHARPNESS = 6  # with which the windows that fit the box best stand for it
_GRID_WEIGHT = 0.5  # the embeddings say where an object is, and the grid more about which kind


def like_box(image: Windows, box: Array, widths: tuple[int, int]) -> Linear:
    """`box` is in shares of the image, and `widths` are an embedding's and a cell's. Its own window scores 1."""
    embeddings, cells = (
        (vectors @ np.eye(width, dtype=np.float32))[0]
        for vectors, width in zip((image.encoded.embeddings, image.encoded.cells), widths, strict=True)
    )
    overlaps = iou(box[None], image.boxes[0])[0] + 1e-9
    # Without what all of the image's windows share, or any patch of a similar background would match.
    embedding = _unit(_unit((overlaps / overlaps.max()) ** _SHARPNESS @ embeddings) - embeddings.mean(axis=0))
    root, cell = region_means(cells, box[None])[0, 0], np.zeros((widths[1], len(REGIONS)), np.float32)
    cell[:, 0] = _GRID_WEIGHT * root / (root @ root + 1e-9)
    own = (embeddings[overlaps >= overlaps.max() / 2] @ embedding).max().clip(0) + _GRID_WEIGHT
    zeros = np.zeros(len(REGIONS), np.float32), np.zeros((TRAITS, 1), np.float32)
    return Linear((embedding[:, None] / own).astype(np.float32), cell / np.float32(own), *zeros)


def _unit(vector: Array) -> Array:
    return vector / (np.linalg.norm(vector) + 1e-9)
