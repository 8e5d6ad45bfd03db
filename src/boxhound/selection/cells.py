"""k-means cells of windows, and the images that have windows in each.

What a few images' windows are worth is averaged by cell. The lists of the best cells then say which other images are
likely to be worth most, without reading any of them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[np.float32]
Placed = NDArray[np.uint16]  # (images, windows): each window's cell

CELLS = 1024

_AXES = 96
_WHITENING = 0.25  # as in training
_BLOCK = 4096  # images, whose lists are built together
_DOUBT = 5  # windows worth nothing, that each cell is presumed to have


@dataclass(frozen=True)
class Cells:
    axes: Array  # (width, reduced width)
    centres: Array  # (reduced width, CELLS)

    @classmethod
    def learn(cls, samples: Array) -> "Cells":
        import faiss  # slow to import

        variances, axes = (each[..., -_AXES:] for each in np.linalg.eigh(np.cov(samples, rowvar=False)))
        axes = np.ascontiguousarray(
            axes * (variances.clip(0) + variances.mean() / 4 + 1e-12) ** -_WHITENING, np.float32
        )
        means = faiss.Kmeans(axes.shape[1], CELLS, niter=8, seed=0, min_points_per_centroid=1)
        means.train(np.resize(samples @ axes, (max(len(samples), CELLS), axes.shape[1])))
        return cls(axes, np.ascontiguousarray(means.centroids.T))

    def place(self, embeddings: Any) -> Placed:
        """From (images, windows, width), which need only be multiplied by a matrix."""
        lengths = np.square(self.centres).sum(axis=0) / 2
        return np.array([(each @ self.centres - lengths).argmax(axis=1) for each in embeddings @ self.axes], np.uint16)


class Tally:
    """The mean worth of each cell's windows, among those seen so far."""

    def __init__(self) -> None:
        self._sums, self._counts = np.zeros(CELLS), np.full(CELLS, _DOUBT)

    def add(self, placed: Placed, worth: Array) -> None:
        self._sums += np.bincount(placed.ravel(), worth.ravel(), CELLS)
        self._counts += np.bincount(placed.ravel(), minlength=CELLS)

    @property
    def means(self) -> Array:
        return (self._sums / self._counts).astype(np.float32)


class Lists:
    """For each cell, how many windows each image has there. Images are known by the order in which they came."""

    def __init__(self) -> None:
        self.count = 0
        self._blocks: list[Any] = []
        self._last: list[Placed] = []  # what the last block is made of, while it is not full
        self._lengths = np.zeros(CELLS, np.intp)

    def add(self, placed: Placed) -> None:
        while len(placed):
            if self._last:
                self._lengths -= np.diff(self._blocks.pop().indptr)
            some, placed = np.split(placed, [_BLOCK - self.count % _BLOCK])
            block, self.count = np.concatenate([*self._last, some]), self.count + len(some)
            self._last = [block] if len(block) < _BLOCK else []
            rows = np.ones(block.size, np.uint16), block.ravel(), np.arange(0, block.size + 1, block.shape[1])
            (lists := sparse.csr_matrix(rows, (len(block), CELLS)).tocsc()).sum_duplicates()
            self._blocks.append(lists.copy())  # without the room that the duplicates took
            self._lengths += np.diff(lists.indptr)

    def sums(self, worth: Array, entries: int) -> Array:
        """Each image's sum of its windows' cells' `worth`. Only about that many entries are read, of the best cells."""
        order = np.argsort(-worth)
        best = order[: 1 + np.searchsorted(self._lengths[order].cumsum(), entries)]
        return np.concatenate([np.zeros(0, np.float32), *(block[:, best] @ worth[best] for block in self._blocks)])
