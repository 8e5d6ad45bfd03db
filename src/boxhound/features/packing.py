"""Features as fixed-size records, a fourteenth of their size in float32.

Each image is reduced by its own principal components, so a record depends on nothing else in the pool: it is valid
from the first image on, and for classes named later. The leading components keep 8 bits and the rest 4.
"""

from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from boxhound.features.layout import CELL_WIDTH, GRID, WINDOW_WIDTH, Features

_ROWS = GRID * GRID
_NIBBLE_STEP = 0.335  # in standard deviations: the best even 16-level quantiser for normal values


def _factored(width: int, fine: int, coarse: int) -> np.dtype[Any]:
    """A line of `codes` is a `fine` component in bytes, or two `coarse` ones in nibbles: coefficients, then axis."""
    codes = ("codes", "u1", (fine + coarse // 2, _ROWS + width))
    return np.dtype([("steps", "<f4", fine + coarse), ("mean", "<f2", width), codes])


RECORD = np.dtype(
    [
        ("embeddings", _factored(WINDOW_WIDTH, 16, 136)),
        ("cells", _factored(CELL_WIDTH, 8, 80)),
        ("boxes", "<u2", (_ROWS, 4)),
        ("shift", "<f2", _ROWS),
        ("scale", "<f2", _ROWS),
        ("whole", "<f2", CELL_WIDTH),
    ]
)


def pack(features: Features) -> NDArray[np.void]:
    """One record for each image of freshly encoded features."""
    records = np.zeros(len(features.boxes), RECORD)
    records["boxes"] = np.rint(features.boxes * 65535)
    records["shift"], records["scale"], records["whole"] = features.shift, features.scale, features.whole
    for field, vectors in (("embeddings", features.embeddings), ("cells", features.cells)):
        for rows, record in zip(np.asarray(vectors), records[field], strict=True):
            _factor(rows, record)
    return records


def unpack(records: NDArray[np.void]) -> Features:
    return Features(
        boxes=records["boxes"] * np.float32(1 / 65535),
        shift=records["shift"].astype(np.float32),
        scale=records["scale"].astype(np.float32),
        embeddings=_Packed(records["embeddings"]),
        cells=_Packed(records["cells"]),
        whole=records["whole"].astype(np.float32),
    )


@dataclass(frozen=True)
class _Packed:
    records: NDArray[np.void]

    def __matmul__(self, weights: NDArray[np.float32]) -> NDArray[np.float32]:
        out = np.empty((len(self.records), _ROWS, weights.shape[1]), np.float32)
        means = (self.records["mean"].astype(np.float32) @ weights).astype(np.float32)
        operands = self.records["codes"], self.records["steps"], weights.T.astype(np.float32), means
        _multiply(*map(np.ascontiguousarray, operands), out)
        return out


def _factor(rows: NDArray[np.float32], record: Any) -> None:
    rank = len(record["steps"])
    fine = 2 * len(record["codes"]) - rank
    record["mean"] = rows.mean(axis=0)
    centred = rows - record["mean"]
    scatter = centred.T @ centred
    # Two rounds of subspace iteration are as good as a full decomposition here, and several times faster.
    basis = np.linalg.qr(scatter @ np.linalg.qr(scatter @ scatter[:, :rank])[0])[0]
    basis = basis @ np.linalg.eigh(basis.T @ scatter @ basis)[1][:, ::-1]
    basis_levels, basis_steps = _quantise(basis, fine)
    # Fitting to the rounded basis cancels much of its error.
    basis = basis_levels * basis_steps
    levels, steps = _quantise(centred @ (basis @ np.linalg.inv(basis.T @ basis)), fine)
    record["steps"] = steps * basis_steps

    both = np.vstack([levels, basis_levels])
    low, high = np.hsplit((both[:, fine:] + 7.5).astype(np.uint8), 2)
    record["codes"] = np.hstack([(both[:, :fine] + 127.5).astype(np.uint8), low | high << 4]).T


def _quantise(columns: NDArray[Any], fine: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Levels (halves of odd numbers) and a step for each column."""
    peak, is_fine = np.abs(columns).max(axis=0), np.arange(columns.shape[1]) < fine
    steps = np.where(is_fine, peak / 127, np.maximum(columns.std(axis=0) * _NIBBLE_STEP, peak / 12)) + 1e-20
    half = np.where(is_fine, 128, 8).astype(np.float32)
    return np.floor(columns / steps).clip(-half, half - 1) + 0.5, steps


@numba.njit(cache=True, nogil=True, fastmath=True)
def _multiply(codes: Any, steps: Any, weights: Any, means: Any, out: Any) -> None:
    """out = ((weights @ axes.T * steps) @ coefficients).T + means, for each image, in buffers that stay in cache."""
    rank, lines = steps.shape[1], codes.shape[1]
    coefficients, axes = np.empty((rank, _ROWS), np.float32), np.empty((rank, weights.shape[1]), np.float32)
    inner, column = np.empty((len(weights), rank), np.float32), np.empty(_ROWS, np.float32)
    narrow = len(weights) <= 2  # BLAS copies its operands for a matrix product, which would cost more than the sums
    for image in range(len(codes)):
        for line in range(lines):
            _unpack(codes[image, line, :_ROWS], coefficients, line, lines)
            _unpack(codes[image, line, _ROWS:], axes, line, lines)
        if not narrow:
            np.dot(weights, axes.T, inner)
        for row in range(len(weights)):
            if narrow:
                np.dot(axes, weights[row], inner[row])
            for component in range(rank):
                inner[row, component] *= steps[image, component]
            if narrow:
                np.dot(coefficients.T, inner[row], column)
                for at in range(_ROWS):
                    out[image, at, row] = column[at]
        if not narrow:
            np.dot(coefficients.T, inner.T, out[image])
        for at in range(_ROWS):
            for row in range(len(weights)):
                out[image, at, row] += means[image, row]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _unpack(codes: Any, levels: Any, line: int, lines: int) -> None:
    pairs, low = len(levels) - lines, levels[line]
    if line < lines - pairs:
        for at in range(len(codes)):
            low[at] = np.float32(codes[at]) - np.float32(127.5)
    else:
        high = levels[line + pairs]
        for at in range(len(codes)):
            low[at] = np.float32(np.uint8(codes[at] & 15)) - np.float32(7.5)
            high[at] = np.float32(np.uint8(codes[at] >> 4)) - np.float32(7.5)
