"""Non-maximum suppression: one box for each object."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from boxhound.boxes import iou
from boxhound.detector.windows import Array

SAME_OBJECT = 0.5  # IoU
VOTING = 0.55  # IoU
MOST_VOTED = 300


def suppress(boxes: Array, logits: Array, least_logit: float) -> tuple[NDArray[np.intp], Array]:
    """The rows that stay and their scores, best first.

    A box that mostly repeats a better one goes. One that lies in or around a better one loses score instead: it is
    often a piece or a group, but sometimes a second object.
    """
    scores = _scores(boxes[None], logits[None, None], least_logit)[0, 0]
    rows = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
    return rows, scores[rows]


def merge(boxes: Array, logits: Array, least_logit: float) -> tuple[Array, Array]:
    """As `suppress`, but it gives boxes: each is the mean of those on its object, weighted by their chances."""
    rows, scores = suppress(boxes, logits, least_logit)
    merged, voters = boxes[rows], np.flatnonzero(logits >= least_logit)
    best = merged[:MOST_VOTED]
    votes = (iou(best, boxes[voters]) > VOTING) / (1 + np.exp(-logits[voters].clip(-60)))
    best[:] = (votes @ boxes[voters] + 1e-30 * best) / (votes.sum(axis=1, keepdims=True) + 1e-30)
    return merged, scores


def best_scores(boxes: Array, logits: Array, least_logit: float, count: int) -> Array:
    """From (images, windows, classes), the `count` best scores that stay, or zeros: (images, classes, count)."""
    scores = _scores(boxes, logits.swapaxes(1, 2), least_logit)
    if scores.shape[2] < count:
        scores = np.pad(scores, [(0, 0), (0, 0), (0, count)])
    return -np.sort(-scores)[:, :, :count]


def _scores(boxes: Array, logits: Array, least_logit: float) -> Array:
    """Each window's score after suppression, or 0: (images, classes, windows). A logit of -inf is no window."""
    # Even a class that the model is blind to keeps its best window, so that images can be ranked. The sorting stays
    # out here, because numba takes seconds to compile it.
    places = np.flatnonzero(logits >= np.minimum(logits.max(axis=2, keepdims=True), least_logit).clip(-1e30))
    values = logits.ravel()[places]
    order = np.lexsort((-values, places // logits.shape[2]))
    chances = 1 / (1 + np.exp(-values[order].astype(np.float64).clip(-60)))
    out = np.zeros(logits.shape, np.float32)
    _suppress(np.ascontiguousarray(boxes), places[order], chances, out)
    return out


@numba.njit(cache=True, nogil=True)
def _suppress(boxes: Any, places: Any, chances: Any, out: Any) -> None:
    """`places` are flat positions in `out`, grouped by image and class, and best first within a group."""
    _, classes, windows = out.shape
    kept, count, last_group = np.empty(windows, np.int64), 0, -1
    for index in range(len(places)):
        group, row = places[index] // windows, places[index] % windows
        if group != last_group:
            count, last_group = 0, group
        image = group // classes
        x1, y1, x2, y2 = boxes[image, row]
        size, doubt = (x2 - x1) * (y2 - y1), 0.0
        if x2 <= x1 or y2 <= y1:
            continue
        for rank in range(count):
            better = kept[rank]
            a1, b1, a2, b2 = boxes[image, places[better] % windows]
            shared = max(min(x2, a2) - max(x1, a1), 0.0) * max(min(y2, b2) - max(y1, b1), 0.0)
            if shared > 0:
                other = (a2 - a1) * (b2 - b1)
                if shared > SAME_OBJECT * (size + other - shared):
                    break
                doubt = max(doubt, (shared / min(size, other)) ** 2 * np.sqrt(chances[better]))
        else:
            out[image, group % classes, row] = chances[index] * (1 - min(doubt, 0.99))
            kept[count] = index
            count += 1
