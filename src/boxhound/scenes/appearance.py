"""The prior of label transfer: what each class looks like, by a network with one hidden layer.

The hidden layer is also the space that scenes are aligned in, where cells are close if their classes are.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boxhound.boxes import Floats

Array = NDArray[np.float32]

SAMPLES = 150_000  # cells

_HIDDEN = 384
_BATCH, _MOST_STEPS, _MOST_PASSES = 256, 1500, 30
_RATE, _DECAY = 4e-3, 0.2
_RARITY = 0.25  # a class's weight is its share of the pixels to minus this power


class Appearance(NamedTuple):
    inner: Array  # the last row of each layer is its bias
    outer: Array
    centre: Array  # of the hidden layer

    @classmethod
    def learn(cls, cells: Floats, labels: NDArray[np.uint8], classes: int) -> Appearance:
        """`labels` is (cells, points in each), where `classes` itself stands for no label."""
        rng, counts = np.random.default_rng(0), np.bincount(labels.ravel(), minlength=classes + 1)[:classes]
        weights = (counts + 1.0) ** -_RARITY
        weights = np.r_[weights * counts.sum() / max(weights @ counts, 1e-9), 0].astype(np.float32)
        some = cells[:: len(cells) // 10_000 + 1].astype(np.float32)
        mean, spread = some.mean(axis=0), float(some.std()) + 1e-6

        def read(rows: Floats) -> Array:
            return _with_ones((rows.astype(np.float32) - mean) / spread)

        inner = rng.normal(0, len(mean) ** -0.5, (len(mean) + 1, _HIDDEN)).astype(np.float32)
        outer = np.zeros((_HIDDEN + 1, classes * labels.shape[1]), np.float32)
        moments = [(each, np.zeros_like(each), np.zeros_like(each)) for each in (inner, outer)]
        for step in range(steps := min(_MOST_STEPS, 100 + _MOST_PASSES * len(cells) // _BATCH)):
            rows = rng.integers(len(cells), size=_BATCH)
            hidden, truth = _with_ones(np.maximum((seen := read(cells[rows])) @ inner, 0)), labels[rows][:, None]
            error = _softmax((hidden @ outer).reshape(_BATCH, classes, -1)) - (truth == np.arange(classes)[:, None])
            error = (error * weights[truth]).reshape(_BATCH, -1)
            slopes = seen.T @ (error @ outer[:-1].T * (hidden[:, :-1] > 0)), hidden.T @ error
            for (layer, first, second), slope in zip(moments, slopes, strict=True):  # AdamW
                first += 0.1 * (slope - first)
                second += 0.01 * (slope * slope - second)
                change = first / (np.sqrt(second / (1 - 0.99 ** (step + 1))) + 1e-6)
                layer -= _RATE * (1 - step / steps) * (change + _DECAY * layer)
        centre = np.maximum(read(some) @ inner, 0).mean(axis=0)
        return cls(np.vstack([inner[:-1] / spread, inner[-1] - mean @ inner[:-1] / spread]), outer, centre)

    def to_array(self) -> NDArray[np.void]:
        """One record."""
        return np.array(tuple(self), [(name, "<f4", each.shape) for name, each in self._asdict().items()])

    @classmethod
    def from_array(cls, record: NDArray[np.void]) -> Appearance:
        return cls(*(record[name] for name in cls._fields))

    def embed(self, cells: Floats) -> Array:
        """Unit vectors."""
        hidden = self._hidden(cells) - self.centre
        return hidden / (np.sqrt(np.einsum("...i,...i", hidden, hidden))[..., None] + 1e-12)

    def chances(self, cells: Floats, classes: int) -> Array:
        """(rows, columns, classes, points)"""
        logits = self._hidden(cells) @ self.outer[:-1] + self.outer[-1]
        return _softmax(logits.reshape(*cells.shape[:2], classes, -1))

    def _hidden(self, cells: Floats) -> Array:
        flat = cells.reshape(-1, cells.shape[-1]).astype(np.float32) @ self.inner[:-1] + self.inner[-1]
        return np.maximum(flat, 0).reshape(*cells.shape[:-1], -1)


def _with_ones(rows: Array) -> Array:
    return np.hstack([rows, np.ones((len(rows), 1), np.float32)])


def _softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=-2, keepdims=True))
    return weights / weights.sum(axis=-2, keepdims=True)
