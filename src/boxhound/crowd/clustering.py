"""Gather the boxes that different people drew around one thing."""

from typing import Any

import numba
import numpy as np

from boxhound.crowd.answers import Ints, Table, starts

_LEAST_IOU = 0.25
_OTHER_LABEL = 0.4  # what an overlap counts for if the labels differ
_PASSES = 3


def cluster(table: Table) -> Ints:
    """Each box's cluster, numbered in the order of the images. No cluster has two boxes of one answer."""
    found = np.full(len(table.xyxy), -1, np.intp)
    answers, boxes = starts(table.image, len(table.images)), starts(table.answer, len(table.image))
    _cluster(np.ascontiguousarray(table.xyxy), table.label, answers, boxes, found)
    return np.unique(found, return_inverse=True)[1]


@numba.njit(cache=True, nogil=True)
def _cluster(xyxy: Any, label: Any, answers: Any, boxes: Any, found: Any) -> None:
    """Each answer in turn is taken out and matched again to the others' mean boxes, best overlaps first.

    A cluster goes by the number of one of its image's boxes, so there is always a free one.
    """
    sums, sizes, names = np.zeros((len(xyxy), 4)), np.zeros(len(xyxy)), label.copy()
    claimed = np.full(len(xyxy), -1)
    turn = 0
    for image in range(len(answers) - 1):
        first, last = boxes[answers[image]], boxes[answers[image + 1]]
        for _ in range(_PASSES):
            for answer in range(answers[image], answers[image + 1]):
                turn += 1
                own = range(boxes[answer], boxes[answer + 1])
                for box in own:
                    if found[box] >= 0:
                        _count(sums, sizes, found[box], xyxy[box], -1)
                        found[box] = -1
                pairs = [(0.0, 0, 0)][:0]
                for other in range(first, last):
                    if sizes[other]:
                        for box in own:
                            overlap = _iou(xyxy[box], sums[other], sizes[other])
                            overlap *= 1 if label[box] == names[other] else _OTHER_LABEL
                            if overlap >= _LEAST_IOU:
                                pairs.append((-overlap, box, other))
                pairs.sort()
                for _, box, other in pairs:
                    if found[box] < 0 and claimed[other] != turn:
                        found[box], claimed[other] = other, turn
                free = first
                for box in own:
                    if found[box] < 0:
                        while sizes[free]:
                            free += 1
                        found[box], names[free] = free, label[box]
                    _count(sums, sizes, found[box], xyxy[box], 1)


@numba.njit(cache=True, nogil=True, inline="always")
def _count(sums: Any, sizes: Any, cluster: int, box: Any, sign: int) -> None:
    sizes[cluster] += sign
    for edge in range(4):
        sums[cluster, edge] += sign * box[edge]


@numba.njit(cache=True, nogil=True, inline="always")
def _iou(box: Any, sums: Any, size: float) -> float:
    x1, y1, x2, y2 = sums[0] / size, sums[1] / size, sums[2] / size, sums[3] / size
    shared = max(min(box[2], x2) - max(box[0], x1), 0) * max(min(box[3], y2) - max(box[1], y1), 0)
    return shared / max((box[2] - box[0]) * (box[3] - box[1]) + (x2 - x1) * (y2 - y1) - shared, 1e-12)
