"""Ridge regression that moves a window's edges to where people draw them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from boxhound.boxes import Floats, area
from boxhound.detector.scoring import MOST_MOVE
from boxhound.detector.space import STEP
from boxhound.detector.windows import Array

_PENALTY = 150.0
_DOUBTED_IMAGES = 5
_MOST_ROWS = 800  # the cost is cubic in these
_SCALES = np.linspace(0, 1, 11, dtype=np.float32)


class Mover(NamedTuple):
    weights: NDArray[np.floating]  # (width, 4)
    rows: NDArray[np.intp]  # of the windows that it was fitted to
    moves: Array  # the ones that they need
    unseen: Floats  # and those that they get, when their image is left out

    def for_rows(self, counts: Array) -> NDArray[np.floating]:
        """The weights, scaled to what does most for the IoU of the rows that count.

        A loose window gains from a move, but the one that is reported is often tight already, and would lose.
        """
        gains = [counts[self.rows] @ overlaps_after(scale * self.unseen, self.moves) for scale in _SCALES]
        return self.weights * _SCALES[np.argmax(gains)]


def fit_moves(rows: NDArray[np.int16], chosen: NDArray[np.intp], moves: Array, images: NDArray[np.intp]) -> Mover:
    """Learn to predict `moves` from `rows[chosen]`. `images` says where each came from, in order.

    Where outlines are vague, moving boxes does harm. So the weights are shrunk by how well they predict each image
    when it is left out, down to nothing.
    """
    if len(np.unique(images)) < 2:
        return Mover(np.zeros((rows.shape[1], 4), np.float32), chosen, moves, 0 * moves)
    if len(chosen) > _MOST_ROWS:
        some = np.sort(np.random.default_rng(0).choice(len(chosen), _MOST_ROWS, replace=False))
        chosen, moves, images = chosen[some], moves[some], images[some]
    x = rows[chosen] * np.float32(STEP)
    inverse = _inverse(x @ x.T + _PENALTY * np.eye(len(x), dtype=np.float32))
    duals = inverse @ moves

    starts = np.flatnonzero(np.diff(images, prepend=-1, append=-1))
    errors = [np.linalg.solve(inverse[a:b, a:b], duals[a:b]) for a, b in pairwise(starts)]
    unseen = moves - np.concatenate(errors)
    shrink = np.clip((unseen * moves).sum() / (np.square(unseen).sum() + 1e-9), 0, 1)
    # With few images, that check can itself be lucky.
    doubt = len(errors) / (len(errors) + _DOUBTED_IMAGES)
    return Mover(x.T @ duals * shrink * doubt, chosen, moves, unseen * shrink)


def overlaps_after(predicted: Floats, moves: Array) -> Floats:
    """The IoU of each window with its object, `moves` away, once it has moved by `predicted`."""
    moved, goals = (np.array([0, 0, 1, 1]) + each for each in (predicted.clip(-MOST_MOVE, MOST_MOVE), moves))
    shared = (np.minimum(moved[:, 2:], goals[:, 2:]) - np.maximum(moved[:, :2], goals[:, :2])).clip(0).prod(axis=1)
    return shared / (area(moved) + area(goals) - shared)


def _inverse(positive_definite: Array) -> Array:
    lower = np.tril(lapack.spotri(lapack.spotrf(positive_definite, lower=True)[0], lower=True)[0])
    return lower + np.tril(lower, -1).T
