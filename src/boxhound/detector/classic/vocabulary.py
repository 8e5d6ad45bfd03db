"""Visual words by two-level k-means, and locality-constrained linear coding (Wang et al., 2010) with them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from boxhound.detector.windows import Array
from boxhound.parallel import parallel_map

NEAREST = 5
SAMPLES_PER_WORD = 20
UNIT = 128  # a weight of 1, as a byte
RIDGE = 1e-4  # of the trace

_ROUNDS = 8  # of k-means

# At x and y on the grid. `value` is a weight, or the size of a patch.
MARK = np.dtype([("word", "<u2"), ("x", "u1"), ("y", "u1"), ("value", "u1")])


class Codes(NamedTuple):
    """One image's descriptors as words, sorted by word."""

    nearest: NDArray[np.void]  # one mark for each descriptor, with its size
    weighted: NDArray[np.void]  # up to five, with their weights; max pooling has no use for the negative ones
    extent: NDArray[np.intp]  # the image's width, height, width and height, in grid steps


@dataclass(frozen=True)
class Vocabulary:
    branches: Array  # (branches, 128)
    words: NDArray[np.float16]  # (branches, words in each, 128)

    @classmethod
    def none(cls) -> Vocabulary:
        return cls(np.zeros((0, 0), np.float32), np.zeros((0, 0, 0), np.float16))

    @classmethod
    def learn(cls, samples: NDArray[np.float16], size: int) -> Vocabulary:
        """About `size` words, or as many as there are samples."""
        fan = max(NEAREST, math.isqrt(min(size, len(samples))))
        branches = _kmeans(samples, fan)
        pieces = np.array_split(samples, len(samples) // 20_000 + 1)
        nearest = np.concatenate(list(parallel_map(lambda some: _nearest(some.astype(np.float32), branches), pieces)))

        def split(branch: int) -> Array:
            own = samples[nearest == branch]
            return _kmeans(np.resize(own if len(own) else branches[branch], (max(fan, len(own)), own.shape[1])), fan)

        return cls(branches, np.stack(list(parallel_map(split, range(fan))), dtype=np.float16))

    def __len__(self) -> int:
        return math.prod(self.words.shape[:2])

    @cached_property
    def key(self) -> str:
        """Sorts by size."""
        return f"{len(self):05}-{sha256(self.words.tobytes()).hexdigest()[:12]}"

    @cached_property
    def _exact(self) -> tuple[Array, Array]:
        words = self.words.astype(np.float32)
        return words, np.square(words).sum(axis=2) / 2

    def code(self, places: NDArray[np.uint8], values: Array, extent: NDArray[np.intp]) -> Codes:
        """Each descriptor becomes a weighted sum of the five nearest words of its branch."""
        branch = _nearest(values, self.branches).astype(np.uint8)
        order, starts = np.argsort(branch, kind="stable"), np.r_[0, np.bincount(branch).cumsum()]
        words, weights = _code(values, order, starts, *self._exact)
        weights = np.rint(weights * UNIT).clip(0, 255)
        kept = np.flatnonzero(weights)
        weighted = _marks(words.ravel()[kept], places[kept // NEAREST], weights.ravel()[kept])
        return Codes(_marks(words[:, 0], places, places[:, 2]), weighted, extent)


def _marks(words: NDArray[np.uint16], places: NDArray[np.uint8], values: NDArray[Any]) -> NDArray[np.void]:
    order, marks = np.argsort(words, kind="stable"), np.empty(len(words), MARK)
    columns: list[NDArray[Any]] = [words, places[:, 0], places[:, 1], values]
    for name, column in zip(MARK.names or (), columns, strict=True):
        marks[name] = column[order]
    return marks


def _kmeans(samples: NDArray[np.floating], count: int) -> Array:
    import faiss  # slow to import, and `detect` has no use for it

    faiss.omp_set_num_threads(1)  # for this thread; the branches are shared among the cores
    means = faiss.Kmeans(samples.shape[1], count, niter=_ROUNDS, seed=0, min_points_per_centroid=1)
    means.train(samples.astype(np.float32))
    return means.centroids


def _nearest(values: Array, centres: Array) -> NDArray[np.intp]:
    closeness = values @ centres.T
    closeness -= np.square(centres).sum(axis=1) / 2
    return closeness.argmax(axis=1)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _code(values: Any, order: Any, starts: Any, words: Any, halves: Any) -> tuple[Any, Any]:
    """Each descriptor's words, nearest first, and their weights. `order` groups the descriptors by branch."""
    chosen, weights = np.empty((len(values), NEAREST), np.uint16), np.empty((len(values), NEAREST), np.float32)
    best, near = np.empty(NEAREST, np.float32), np.zeros(NEAREST, np.int64)
    shifted, system = np.empty((NEAREST, values.shape[1]), np.float32), np.empty((NEAREST, NEAREST + 1))
    for branch in range(len(starts) - 1):
        rows, own, half = order[starts[branch] : starts[branch + 1]], words[branch], halves[branch]
        some = np.empty((len(rows), values.shape[1]), np.float32)
        for at in range(len(rows)):
            for axis in range(values.shape[1]):
                some[at, axis] = values[rows[at], axis]
        products = some @ own.T
        for at in range(len(rows)):
            best[:] = -1e30
            for word in range(len(own)):
                closeness, rank = products[at, word] - half[word], NEAREST - 1
                if closeness > best[rank]:
                    while rank and closeness > best[rank - 1]:
                        best[rank], near[rank] = best[rank - 1], near[rank - 1]
                        rank -= 1
                    best[rank], near[rank] = closeness, word
            for rank in range(NEAREST):
                chosen[rows[at], rank] = branch * len(own) + near[rank]
                word = own[near[rank]]
                for axis in range(len(word)):
                    shifted[rank, axis] = word[axis] - some[at, axis]
            _weigh(shifted, system, weights[rows[at]])
    return chosen, weights


@numba.njit(inline="always", fastmath=True, error_model="numpy")
def _weigh(shifted: Any, system: Any, out: Any) -> None:
    """The weights that sum to 1 and best rebuild a descriptor. A call to LAPACK would cost more than solving here."""
    trace = total = 0.0
    for row in range(NEAREST):
        for column in range(row + 1):
            product = np.float32(0)
            for axis in range(shifted.shape[1]):
                product += shifted[row, axis] * shifted[column, axis]
            system[row, column] = system[column, row] = product
        trace += system[row, row]
    for row in range(NEAREST):
        system[row, row] += RIDGE * trace + 1e-12
        system[row, NEAREST] = 1
    for pivot in range(NEAREST):
        for row in range(NEAREST):
            factor = system[row, pivot] / system[pivot, pivot] if row != pivot else 0.0
            for column in range(NEAREST + 1):
                system[row, column] -= factor * system[pivot, column]
    for row in range(NEAREST):
        system[row, NEAREST] /= system[row, row]
        total += system[row, NEAREST]
    for row in range(NEAREST):
        out[row] = system[row, NEAREST] / total
