"""Codes that are the signs of projections: random ones, or ITQ's."""

import numpy as np

from boxhound.search.codes.coder import Array, Coder, principal_axes

_ROUNDS = 40


def lsh(centred: Array, bits: int, rng: np.random.Generator) -> Coder:
    """Random hyperplanes (Charikar, 2002)."""
    return Coder([(rng.standard_normal((centred.shape[1], bits), np.float32), np.zeros(bits, np.float32))])


def itq(centred: Array, bits: int, rng: np.random.Generator) -> Coder:
    """Iterative quantisation (Gong and Lazebnik, 2011): the principal axes, turned to put the data near corners."""
    axes = principal_axes(centred, bits)
    reduced, target = centred @ axes, rng.standard_normal((axes.shape[1], bits), np.float32)
    for _ in range(_ROUNDS):
        left, _, right = np.linalg.svd(target, full_matrices=False)
        turn = left @ right
        target = reduced.T @ np.sign(reduced @ turn)
    return Coder([(axes @ turn, np.zeros(bits, np.float32))])
