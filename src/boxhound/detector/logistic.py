"""Weighted, L2-regularised logistic regression, pulled towards the name's own prediction."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from boxhound.detector.space import STEP
from boxhound.detector.windows import TRAITS, Array

# Trust in the name turns its logit about this value, where most hard windows lie, so it barely moves the bias.
PIVOT = -2.0

_TRUST_PENALTY = 60.0
_BIAS_PENALTY = 1.0
_TRAIT_SHARE = 0.45  # of the penalty; they are few, so they overfit less


class Lesson(NamedTuple):
    """The windows that a class is trained on."""

    rows: NDArray[np.intp]
    right: NDArray[np.bool_]
    counts: Array  # how much each matters
    name_logits: Array


def fit_logistic(rows: NDArray[np.int16], lesson: Lesson, penalty: float, start: Array) -> Array:
    """Weights for the rows, followed by the change of trust in the name.

    logit = row · weights + name_logit + change * (name_logit - PIVOT)
    """
    penalties = np.r_[np.full(len(start) - 2, penalty), _BIAS_PENALTY, _TRUST_PENALTY]
    penalties[-1 - TRAITS : -2] *= _TRAIT_SHARE

    def objective(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        loss, gradient = _loss(rows, *lesson, weights.astype(np.float32))
        return loss + penalties @ weights**2 / 2, gradient + penalties * weights

    options = {"maxiter": 300, "ftol": 1e-6, "maxcor": 20}
    return minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x.astype(np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _loss(rows: Any, chosen: Any, targets: Any, counts: Any, name_logits: Any, weights: Any) -> tuple[float, Array]:
    """Loss and gradient in one pass, while each row is in cache."""
    width = rows.shape[1]
    loss, gradient = 0.0, np.zeros(width + 1, np.float32)
    for index in range(len(chosen)):
        row, lever = rows[chosen[index]], name_logits[index] - PIVOT
        total = np.float32(0)
        for at in range(width):
            total += np.float32(row[at]) * weights[at]
        logit = total * STEP + name_logits[index] + weights[width] * lever
        tail = np.exp(-abs(logit))
        loss += counts[index] * (max(logit, 0.0) + np.log1p(tail) - targets[index] * logit)
        error = counts[index] * ((1.0 if logit > 0 else tail) / (1 + tail) - targets[index])
        gradient[width] += error * lever
        step = np.float32(error * STEP)
        for at in range(width):
            gradient[at] += step * np.float32(row[at])
    return loss, gradient
