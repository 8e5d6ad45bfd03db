"""Dense SIFT: a descriptor at three sizes for every point of a 4-pixel grid."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

STEP = 4
SIZES = (16, 24, 32)

_BINS, _DIRECTIONS = 4, 8
_BLUR = 1 / 6  # of a bin
_FLAT = 1.0  # grey levels a pixel; a fainter patch stays faint, or its noise would pass for texture
_PEAK = 0.2

_centres = np.arange(_BINS) - (_BINS - 1) / 2
_WINDOW = np.exp(-(_centres[:, None] ** 2 + _centres**2) / 8).astype(np.float32)


def dense_sift(grey: NDArray[np.uint8]) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Places as (x, y, size) in grid steps, and their (places, 128) descriptors. Each patch lies within the image."""
    grids = [[np.arange(size // 2, side - size // 2 + 1, STEP) for side in grey.shape] for size in SIZES]
    places = [
        np.stack(np.meshgrid(x, y, size), axis=-1).reshape(-1, 3) for size, (y, x) in zip(SIZES, grids, strict=True)
    ]
    values = np.empty((sum(map(len, places)), _BINS * _BINS * _DIRECTIONS), np.float32)
    shares = np.split(values, np.cumsum([len(each) for each in places[:-1]]))
    for size, grid, out in zip(SIZES, grids, shares, strict=True):
        width = size // _BINS
        down, across = np.gradient(gaussian_filter(grey, width * _BLUR, output=np.float32, mode="nearest", truncate=3))
        # Neighbouring patches share bins, so each is summed once.
        (rows, row_of), (columns, column_of) = (
            np.unique(each[:, None] + (_centres * width).astype(int), return_inverse=True) for each in grid
        )
        bins = _histograms(np.sqrt(down * down + across * across), np.arctan2(down, across), rows, columns, width)
        _describe(bins, row_of, column_of, out)
    return (np.concatenate(places) // STEP).astype(np.uint8), values


@numba.njit(cache=True, nogil=True, fastmath=True)
def _histograms(strength: Any, angle: Any, rows: Any, columns: Any, width: int) -> Any:
    """(rows, columns, directions): gradients, shared linearly between neighbouring bins and directions."""
    height, length = strength.shape
    tent = np.empty(2 * width, np.float32)
    for at in range(2 * width):
        tent[at] = (1 - abs(at + 0.5 - width) / width) / width
    line = np.zeros((length + 2 * width) * _DIRECTIONS, np.float32)
    summed = np.zeros((len(rows), len(line)), np.float32)
    for y in range(height):
        line[:] = 0
        for x in range(length):
            turn = angle[y, x] * np.float32(_DIRECTIONS / (2 * np.pi)) + np.float32(_DIRECTIONS)
            first, start = int(turn), (x + width) * _DIRECTIONS
            rest = strength[y, x] * (turn - np.float32(first))
            line[start + (first & (_DIRECTIONS - 1))] = strength[y, x] - rest
            line[start + ((first + 1) & (_DIRECTIONS - 1))] = rest
        for row in range(len(rows)):
            if 0 <= y - rows[row] + width < 2 * width:
                share, into = tent[y - rows[row] + width], summed[row]
                for at in range(len(line)):
                    into[at] += share * line[at]
    out = np.empty((len(rows), len(columns), _DIRECTIONS), np.float32)
    for row in range(len(rows)):
        for column in range(len(columns)):
            for direction in range(_DIRECTIONS):
                total, left = np.float32(0), np.uint64(columns[column] * _DIRECTIONS + direction)
                for at in range(2 * width):
                    total += tent[at] * summed[row, left + np.uint64(at * _DIRECTIONS)]
                out[row, column, direction] = total
    return out


@numba.njit(cache=True, nogil=True, fastmath=True)
def _describe(bins: Any, row_of: Any, column_of: Any, out: Any) -> None:
    for place in range(len(out)):
        values, rows, columns = out[place], row_of[place // len(column_of)], column_of[place % len(column_of)]
        for y in range(_BINS):
            for x in range(_BINS):
                for direction in range(_DIRECTIONS):
                    values[(y * _BINS + x) * _DIRECTIONS + direction] = (
                        _WINDOW[y, x] * bins[rows[y], columns[x], direction]
                    )
        before = after = np.float32(1e-12)
        for at in range(len(values)):
            before += values[at] * values[at]
        peak = np.float32(_PEAK) * np.sqrt(before)
        for at in range(len(values)):
            values[at] = min(values[at], peak)
            after += values[at] * values[at]
        scale = np.float32(min(1, np.sqrt(before) / _FLAT) / np.sqrt(after))
        for at in range(len(values)):
            values[at] *= scale
