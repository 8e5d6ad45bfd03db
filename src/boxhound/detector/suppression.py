"""Non-maximum suppression: one box for each object."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from boxhound.detector.windows import Array

_SAME_OBJECT = 0.5  # IoU


@numba.njit(cache=True, nogil=True)
def suppress(boxes: Array, logits: Array, least_logit: float) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The rows that stay and their scores, best first.

    A box that mostly repeats a better one goes. One that lies in or around a better one loses score instead: it is
    often a piece or a group, but sometimes a second object.
    """
    rows = np.flatnonzero(logits >= least_logit)
    rows = rows[np.argsort(-logits[rows], kind="mergesort")]
    kept, chances, scores = np.empty(len(rows), np.int64), np.empty(len(rows)), np.empty(len(rows))
    count = 0
    for row in rows:
        x1, y1, x2, y2 = boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3]
        size, doubt = (x2 - x1) * (y2 - y1), 0.0
        if x2 <= x1 or y2 <= y1:
            continue
        for rank in range(count):
            a1, b1, a2, b2 = boxes[kept[rank], 0], boxes[kept[rank], 1], boxes[kept[rank], 2], boxes[kept[rank], 3]
            shared = max(min(x2, a2) - max(x1, a1), 0.0) * max(min(y2, b2) - max(y1, b1), 0.0)
            if shared > 0:
                other = (a2 - a1) * (b2 - b1)
                if shared > _SAME_OBJECT * (size + other - shared):
                    break
                doubt = max(doubt, (shared / min(size, other)) ** 2 * chances[rank] ** 0.5)
        else:
            kept[count], chances[count] = row, 1 / (1 + np.exp(-np.float64(logits[row])))
            scores[count] = chances[count] * (1 - min(doubt, 0.99))
            count += 1
    order = np.argsort(-scores[:count], kind="mergesort")
    return kept[order], scores[order]


@numba.njit(cache=True, nogil=True)
def best_scores(boxes: Any, logits: Any, least_logit: float, count: int) -> Array:
    """The `count` best scores after suppression, padded with zeros: (images, classes, count)."""
    out = np.zeros((logits.shape[0], logits.shape[2], count), np.float32)
    for image in range(logits.shape[0]):
        for label in range(logits.shape[2]):
            column = np.ascontiguousarray(logits[image, :, label])
            # Even a class that the model is blind to gets its best window, so that images can be ranked.
            scores = suppress(boxes[image], column, min(least_logit, column.max()))[1][:count]
            out[image, label, : len(scores)] = scores
    return out
