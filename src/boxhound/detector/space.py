"""The reduced space that training works in.

It comes from a sample of the pool and belongs to the learner alone. Stored features and finished models do not
depend on it, so it can be fitted again whenever the pool has grown.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boxhound.detector.scoring import Linear
from boxhound.detector.windows import REGIONS, TRAITS, Array, Windows, region_means

_EMBEDDING_AXES, _EMBEDDING_SPREAD = 256, 3.4
_CELL_AXES, _CELL_SPREAD = 96, 2.0
_WHITENING = 0.25  # 0 keeps the variances, and 0.5 makes them equal

WIDTH = _EMBEDDING_AXES + len(REGIONS) * _CELL_AXES + TRAITS

# Rows are kept as int16 in these steps. The solver is bound by memory, so that doubles its speed.
STEP = 1 / 1024


@dataclass(frozen=True)
class Space:
    embedding_axes: Array
    embedding_centre: Array
    cell_axes: Array
    cell_centre: Array

    @classmethod
    def fit(cls, embeddings: Array, cells: Array) -> Space:
        """From (samples, width) vectors. One image's are enough."""
        return cls(*_axes(embeddings, _EMBEDDING_AXES, _EMBEDDING_SPREAD), *_axes(cells, _CELL_AXES, _CELL_SPREAD))

    def rows(self, image: Windows, chosen: NDArray[np.intp]) -> NDArray[np.int16]:
        """(chosen, WIDTH) for some windows of one image, in rising order."""
        embeddings = image.by_image(image.own(image.encoded.embeddings @ self.embedding_axes))[0, chosen]
        cells = image.encoded.cells @ self.cell_axes - self.cell_centre
        views, places = np.divmod(chosen, image.local.shape[1])
        pooled = np.concatenate([region_means(cells[v], image.local[v, places[views == v]]) for v in np.unique(views)])
        rows = np.hstack(
            [embeddings - self.embedding_centre, pooled.reshape(len(chosen), -1), image.traits()[0, chosen]]
        )
        return np.rint(rows / STEP).clip(-32767, 32767).astype(np.int16)

    def linear(self, weights: Array, bias: Array | float = 0.0) -> Linear:
        """The same functions as `rows @ weights + bias`, on unreduced features."""
        embedding, cell, trait = np.split(weights.astype(np.float32), [_EMBEDDING_AXES, WIDTH - TRAITS])
        cell = cell.reshape(len(REGIONS), _CELL_AXES, -1).swapaxes(0, 1).reshape(_CELL_AXES, -1)
        trait[-1] += (bias - self.embedding_centre @ embedding) / 2  # the constant trait is 2
        return Linear(self.embedding_axes @ embedding, self.cell_axes @ cell, -self.cell_centre @ cell, trait)


def _axes(samples: Array, count: int, spread: float) -> tuple[Array, Array]:
    """Partly whitened principal axes, scaled so that a sample's length is about `spread`; and the mean on them."""
    variances, axes = np.linalg.eigh(np.cov(samples, rowvar=False, dtype=np.float32))
    # The floor keeps a pool of blank images from magnifying rounding noise.
    variances = np.maximum(variances[::-1][:count], 1e-5 * np.square(samples).mean())
    gains = (variances + variances[64] / 2) ** -_WHITENING
    gains *= spread / np.sqrt(variances @ gains**2)
    axes = np.ascontiguousarray(axes[:, ::-1][:, :count] * gains, np.float32)
    return axes, samples.mean(axis=0) @ axes
