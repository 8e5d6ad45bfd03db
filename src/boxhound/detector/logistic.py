"""L2-regularised logistic regression with soft targets, pulled towards the name's own prediction."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from boxhound.detector.space import STEP
from boxhound.detector.windows import Array

# Trust in the name turns its logit about this value, where most hard windows lie, so it barely moves the bias.
PIVOT = -2.0

_TRUST_PENALTY = 30.0
_BIAS_PENALTY = 4.0


def fit_logistic(
    rows: NDArray[np.int16], chosen: NDArray[np.intp], targets: Array, name_logits: Array, penalty: float, start: Array
) -> Array:
    """Weights for `rows[chosen]`, followed by the change of trust in the name.

    logit = row · weights + name_logit + change * (name_logit - PIVOT)
    """
    penalties = np.r_[np.full(len(start) - 2, penalty), _BIAS_PENALTY, _TRUST_PENALTY]

    def objective(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        loss, gradient = _loss(rows, chosen, targets, name_logits, weights.astype(np.float32))
        return loss + penalties @ weights**2 / 2, gradient + penalties * weights

    options = {"maxiter": 300, "ftol": 1e-6, "maxcor": 20}
    return minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x.astype(np.float32)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _loss(rows: Any, chosen: Any, targets: Any, name_logits: Any, weights: Any) -> tuple[float, Array]:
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
        loss += max(logit, 0.0) + np.log1p(tail) - targets[index] * logit
        error = (1.0 if logit > 0 else tail) / (1 + tail) - targets[index]
        gradient[width] += error * lever
        step = np.float32(error * STEP)
        for at in range(width):
            gradient[at] += step * np.float32(row[at])
    return loss, gradient
