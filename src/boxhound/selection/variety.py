"""Prefer images that stand for many others, and that are unlike those answered already."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

REMEMBERED = 512  # answered images, the latest; the scores themselves reflect the older ones

_COMPARED = 512  # images, each with each


def distinguish(looks: Array, centre: Array | None = None) -> Array:
    """Unit vectors without what the whole pool shares: all images from one microscope look alike."""
    centred = looks - (looks.mean(axis=0) if centre is None else centre)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)


def likeness(some: Array, others: Array) -> Array:
    """(some, others): how much of what one image teaches the other would too, from 0 to nearly 1."""
    return (some @ others.T).clip(0, 0.999) ** 2


def uncovered(looks: Array, answered: Array) -> Array:
    """The share of each image's worth that the answers about its like have left."""
    return 1 - likeness(looks, answered).max(axis=1, initial=0)


def spread(worth: NDArray[np.floating], looks: Array, answered: Array) -> NDArray[np.floating]:
    """Each image's worth, raised by the doubt that it settles in others and lowered by the answers about its like."""
    covered = 1 - uncovered(looks, answered)
    gains = worth * (1 - covered)
    best = np.argsort(-gains, kind="stable")[:_COMPARED]
    shared = (likeness(looks[best], looks[best]) - covered[best]).clip(0)
    np.fill_diagonal(shared, 0)
    gains[best] += shared @ worth[best]
    return np.sqrt(worth * gains) * (1 - covered)
