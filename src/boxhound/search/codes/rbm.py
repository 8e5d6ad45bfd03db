"""Stacked RBMs, fine-tuned by neighbourhood components analysis (Torralba, Fergus and Weiss, 2008)."""

import numpy as np
from scipy.special import expit, softmax

from boxhound.search.codes.coder import Array, Coder, Layer, nearest_rows, principal_axes

_INPUTS, _HIDDEN = 256, 512
_BATCH, _UPDATES = 128, 400  # for each machine
_NEIGHBOURS = 10
_ANCHORS, _STEPS = 256, 600  # of fine-tuning
_SHARPNESS = 16  # the log odds of a neighbour fall by this much from the same code to its opposite
_NOISE = 0.5


def rbm_nca(centred: Array, bits: int, rng: np.random.Generator) -> Coder:
    axes = principal_axes(centred, _INPUTS)
    axes /= (centred @ axes).std() + 1e-9
    inputs = centred @ axes
    lower = _machine(inputs, _HIDDEN, rng, real=True)
    upper = _machine(expit(inputs @ lower[0] + lower[1]), bits, rng, real=False)
    _fine_tune(inputs, nearest_rows(centred, _NEIGHBOURS), lower, upper, rng)
    return Coder([(axes @ lower[0], lower[1]), upper])


class _Adam:
    def __init__(self, values: list[Array], rate: float, steps: int) -> None:
        self._values, self._rate, self._steps, self._done = values, rate, steps, 0
        self._moments = [np.zeros((2, *each.shape), np.float32) for each in values]

    def climb(self, slopes: list[Array]) -> None:
        self._done += 1
        rate = self._rate * (1 - self._done / (self._steps + 1)) * (1 - 0.99**self._done) ** 0.5
        for value, slope, (mean, square) in zip(self._values, slopes, self._moments, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            value += rate * mean / (np.sqrt(square) + 1e-8)


def _machine(data: Array, size: int, rng: np.random.Generator, real: bool) -> Layer:
    """One step of contrastive divergence for each batch. `real` visible units are Gaussian."""
    weights = 0.01 * rng.standard_normal((data.shape[1], size), np.float32)
    shown, bias = np.zeros(data.shape[1], np.float32), np.zeros(size, np.float32)
    adam = _Adam([weights, shown, bias], 0.002, _UPDATES)
    for _ in range(_UPDATES):
        seen = data[rng.integers(len(data), size=_BATCH)]
        hidden = expit(seen @ weights + bias)
        dreamt = (hidden > rng.random(hidden.shape, np.float32)).astype(np.float32) @ weights.T + shown
        dreamt = dreamt if real else expit(dreamt)
        again = expit(dreamt @ weights + bias)
        adam.climb([seen.T @ hidden - dreamt.T @ again, (seen - dreamt).sum(axis=0), (hidden - again).sum(axis=0)])
    return weights, bias


def _fine_tune(inputs: Array, near: np.ndarray, lower: Layer, upper: Layer, rng: np.random.Generator) -> None:
    """Raise the log chance that a point, picking another of its batch by their codes' distance, picks a neighbour."""
    adam, sharpness = _Adam([*lower, *upper], 0.003, _STEPS), _SHARPNESS / len(upper[1])
    partners = np.roll(np.eye(2 * _ANCHORS, dtype=np.float32), _ANCHORS, axis=1)
    for _ in range(_STEPS):
        anchors = rng.integers(len(inputs), size=_ANCHORS)
        batch = inputs[np.r_[anchors, near[anchors, rng.integers(near.shape[1], size=_ANCHORS)]]]
        batch += _NOISE * rng.standard_normal(batch.shape, np.float32)  # or it learns the sample by heart
        hidden = expit(batch @ lower[0] + lower[1])
        signs = np.tanh((hidden @ upper[0] + upper[1]) / 2)
        closeness = sharpness / 2 * signs @ signs.T  # a constant less the expected Hamming distance
        np.fill_diagonal(closeness, -np.inf)
        pull = partners - softmax(closeness, axis=1)
        top = (pull + pull.T) @ signs * (1 - signs**2)
        middle = top @ upper[0].T * hidden * (1 - hidden)
        adam.climb([batch.T @ middle, middle.sum(axis=0), hidden.T @ top, top.sum(axis=0)])
