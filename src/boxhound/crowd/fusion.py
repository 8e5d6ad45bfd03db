"""Where each cluster's object is: a mean of its boxes, weighted by how exactly each worker draws."""

from dataclasses import dataclass

import numpy as np

from boxhound.boxes import Floats
from boxhound.crowd.answers import Ints, Table, total

_ROUNDS = 5  # before the skew is measured, and as many after
_TAILS = 4  # Student's degrees of freedom: a careful worker's slip must not drag the box along
# Errors are shares of the box's width or height.
_ERROR, _ERROR_BOXES = 0.08, 3
_LEAST_ERROR = 0.02  # people who accept the same suggestion agree exactly, and are not exact for that
_HALF_ASTRAY = 0.3  # the error in an edge at which half of the boxes fall under IoU 0.5
_OUTWARD = np.array([-1, -1, 1, 1])
_SKEW_EDGES = 50


@dataclass(frozen=True)
class Fusion:
    xyxy: Floats  # for each cluster, as is the next
    astray: Floats  # the chance that it overlaps the object by under IoU 0.5
    error: Floats  # each worker's typical one, in an edge


def fuse(table: Table, cluster: Ints, real: Floats) -> Fusion:
    clusters, count = len(real), len(table.workers) + 1
    worker = table.worker[table.answer] % count  # known truth comes last
    sizes = np.bincount(cluster, minlength=clusters)
    telling = real[cluster] * (sizes[cluster] > 1)  # a lone box agrees with itself
    seen = total(worker, telling, count)
    variance, trust, skew = np.full(count, _ERROR**2), np.ones_like(table.xyxy), 1.0
    for step in range(2 * _ROUNDS):
        variance[-1], trust[worker == count - 1] = 1e-8, 1
        weight = trust / variance[worker, None]
        spread = 1 / total(cluster, weight, clusters)
        fused = total(cluster, weight * table.xyxy, clusters) * spread
        fused = np.sort(fused.reshape(-1, 2, 2), axis=1).reshape(-1, 4)

        sides = np.tile(np.maximum(fused[:, 2:] - fused[:, :2], 1e-9), 2)
        offsets = _OUTWARD * (table.xyxy - fused[cluster]) / sides[cluster]
        surprise = offsets**2 / variance[worker, None]
        if step == _ROUNDS - 1:
            skew = _skew(offsets, surprise, telling)
        trust = (_TAILS + 1) / (_TAILS + surprise * skew ** np.sign(offsets) + spread[cluster] / variance[worker, None])
        summed = total(worker, telling * (trust * (offsets**2 + spread[cluster])).mean(axis=1), count)
        variance = np.maximum((summed + _ERROR**2 * _ERROR_BOXES) / (seen + _ERROR_BOXES), _LEAST_ERROR**2)

    # Some objects are hard for everyone to outline, and their boxes scatter more than their workers' records allow.
    variance[-1] = 1e-8
    hardness = (total(cluster, surprise.mean(axis=1) * (worker < count - 1), clusters) + 1) / sizes
    error = np.sqrt(hardness / total(cluster, 1 / variance[worker], clusters))
    return Fusion(fused, 1 - 1 / (1 + (error / _HALF_ASTRAY) ** _TAILS), np.sqrt(variance[:-1]))


def _skew(offsets: Floats, surprise: Floats, telling: Floats) -> float:
    """How much larger the squared errors are outwards than inwards. Hurried people tend to draw loosely.

    The fit that they are measured from is itself pulled the same way, which hides about half of it.
    """
    outward, inward = (
        (telling @ (side * np.minimum(surprise, 100)).sum(axis=1) + _SKEW_EDGES)
        / (telling @ side.sum(axis=1) + _SKEW_EDGES)
        for side in (offsets > 0, offsets < 0)
    )
    return float(np.clip((outward / inward) ** 2, 1 / 4, 4))
