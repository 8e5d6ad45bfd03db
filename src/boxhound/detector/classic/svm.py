"""A linear SVM by dual coordinate descent (Hsieh et al., 2008).

It starts from the last solution, and reads the rows as they are: a library's copy would take nine times the memory.
"""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np

from boxhound.boxes import Floats
from boxhound.detector.classic.pooling import Row
from boxhound.detector.windows import Array

COST = 1.0

_MOST_PASSES = 200


def solve(rows: Sequence[Row], signs: Floats, duals: Floats, words: int, tolerance: float = 0.1) -> tuple[Array, float]:
    """The (regions, words) weights and the bias. `duals`, one for each row, is updated in place."""
    weights, bias = np.zeros((len(rows[0].scales), words), np.float32), float(signs @ duals)
    for at in np.flatnonzero(duals).tolist():
        _add(*rows[at], weights, signs[at] * duals[at])
    curvature = len(weights) + 1  # no row is longer
    rng, active = np.random.default_rng(0), np.arange(len(rows))
    for _ in range(_MOST_PASSES):
        errors = np.zeros(len(rows))
        for at in rng.permutation(active).tolist():
            slope = signs[at] * (_dot(*rows[at], weights) + bias) - 1
            if step := min(max(-slope / curvature, -duals[at]), COST - duals[at]):
                _add(*rows[at], weights, signs[at] * step)
                duals[at], bias, errors[at] = duals[at] + step, bias + signs[at] * step, abs(step) * curvature
        if errors.max() < tolerance and len(active) == len(rows):
            break
        # Rows that rest at a bound are left out, until the others have settled.
        active = np.arange(len(rows)) if errors.max() < tolerance else np.flatnonzero(errors)
    return weights, float(bias)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _dot(words: Any, values: Any, starts: Any, scales: Any, weights: Any) -> float:
    total = 0.0
    for region in range(len(scales)):
        part, own = np.float32(0), weights[region]
        for at in range(np.uint64(starts[region]), np.uint64(starts[region + 1])):
            part += own[words[at]] * np.float32(values[at])
        total += part * scales[region]
    return total


@numba.njit(cache=True, nogil=True, fastmath=True)
def _add(words: Any, values: Any, starts: Any, scales: Any, weights: Any, step: float) -> None:
    for region in range(len(scales)):
        factor, own = np.float32(step * scales[region]), weights[region]
        for at in range(np.uint64(starts[region]), np.uint64(starts[region + 1])):
            own[words[at]] += factor * np.float32(values[at])
