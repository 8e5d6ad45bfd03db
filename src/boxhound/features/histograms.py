"""Counts of visual words: a bag of them, and a spatial pyramid (Lazebnik, Schmid and Ponce, 2006)."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

_LEVELS = ((1, 0.25), (2, 0.25), (4, 0.5))  # cells along a side, and their weight
_PERIOD = 7  # in the logarithm of a ratio of counts
_SPECTRUM = (0.472, 0.318)  # the first terms of the Fourier series of exp(-|x| / 2), over that period


def bag(words: NDArray[np.integer], size: int) -> Array:
    return np.sqrt(np.bincount(words, minlength=size) / len(words), dtype=np.float32)


def pyramid(words: NDArray[np.integer], places: NDArray[np.floating], size: int) -> Array:
    """`places` has x and y as shares of the image. Dot products between results approximate the intersection kernel."""
    counts = []
    for side, weight in _LEVELS:
        x, y = np.minimum(places * side, side - 1).astype(np.intp).T
        counts.append(np.bincount((y * side + x) * size + words, minlength=side * side * size) * weight / len(words))
    return intersection_map(np.concatenate(counts, dtype=np.float32))


def intersection_map(counts: Array) -> Array:
    """Vedaldi and Zisserman, 2012: three values for each count, whose products sum to about min(a, b)."""
    level, wave = (np.sqrt(counts * np.float32(each)) for each in _SPECTRUM)
    angle = np.log(np.maximum(counts, 1e-12)) * np.float32(2 * np.pi / _PERIOD)
    return np.concatenate([level, wave * np.cos(angle), wave * np.sin(angle)])
