"""Lay one thumbnail over another, allowing for a light crop, and see how well they agree."""

from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray
from PIL import Image

SIDE = 64

_STEPS = ((16, 5), (32, 3), (64, 2))  # sides, and rounds of Gauss-Newton at each
_LEAST_OVERLAP = 0.6  # along each side
_HOPELESS = 0.5  # correlation at a coarse side
_STILL = 0.004  # of the side
_DAMPING = 1e-3 * np.eye(6)

Grey = NDArray[np.float32]


class Agreement(NamedTuple):
    detail: float = 0  # the correlation of their edges and texture
    change: float = np.inf  # the largest difference in any one spot, in grey levels
    moved: bool = False  # one is cropped


def thumbnail(pixels: Image.Image) -> NDArray[np.uint8]:
    return np.asarray(pixels.convert("L").resize((SIDE, SIDE), Image.Resampling.BICUBIC, reducing_gap=3))


def compare(first: NDArray[np.uint8], second: NDArray[np.uint8]) -> Agreement:
    warp = np.zeros((2, 2))  # for rows, then columns: a shift and a stretch, as shares of the side
    for side, rounds in _STEPS:
        fixed, moving = _reduced(first, side), _reduced(second, side)
        for left in range(rounds, -1, -1):
            target, image, normal = _overlap(fixed, moving, warp)
            if not target.size:
                return Agreement()
            if left:
                step = np.linalg.solve(normal[:, :6] + _DAMPING, normal[:, 6])
                warp += (step[:4] / max(step[4], 0.5)).clip(-1.5, 1.5).reshape(2, 2) * (1, 2) / side
        if _correlation(target, image) < _HOPELESS:
            return Agreement()
    target, image = _smoothed(target), _smoothed(image)
    detail = _correlation(*(each[1:-1, 1:-1] - _smoothed(each) for each in (target, image)))
    return Agreement(detail, float(np.abs(target - image).max()), bool(np.abs(warp).max() > _STILL))


@numba.njit(cache=True, nogil=True)
def _reduced(pixels: Any, side: int) -> Any:
    """(3, side, side): the image, and its slopes down and across."""
    step, layers = SIDE // side, np.zeros((3, side, side), np.float32)
    for y in range(SIDE):
        for x in range(SIDE):
            layers[0, y // step, x // step] += pixels[y, x] / step**2
    for along in range(side):
        before, after = max(along - 1, 0), min(along + 1, side - 1)
        for at in range(side):
            layers[1, along, at] = (layers[0, after, at] - layers[0, before, at]) / (after - before)
            layers[2, at, along] = (layers[0, at, after] - layers[0, at, before]) / (after - before)
    return layers


@numba.njit(cache=True, nogil=True, fastmath=True)
def _overlap(fixed: Any, moving: Any, warp: Any) -> tuple[Any, Any, Any]:
    """The part of `fixed` that the warped image covers, or none if that is too little; that image; and the normal
    equations for a step in the warp, the gain and the level."""
    side = fixed.shape[1]
    sources, first, count = np.empty((2, side)), np.zeros(2, np.intp), np.zeros(2, np.intp)
    for axis in range(2):
        for at in range(side):
            source = at + side * warp[axis, 0] + warp[axis, 1] * (at + 0.5 - side / 2)
            sources[axis, at] = min(max(source, 0), side - 1.000001)
            first[axis] += source <= -0.25
            count[axis] += -0.25 < source < side - 0.75
        if count[axis] < _LEAST_OVERLAP * side or warp[axis, 1] < _LEAST_OVERLAP - 1:
            count[axis] = 0
    terms, normal = np.empty((7, count[0], count[1]), np.float32), np.empty((6, 7))
    for row in range(count[0]):
        for column in range(count[1]):
            y, x = first[0] + row, first[1] + column
            top, left = int(sources[0, y]), int(sources[1, x])
            down, across = sources[0, y] - top, sources[1, x] - left
            for layer, term in ((0, 4), (1, 0), (2, 2)):
                upper = moving[layer, top, left] * (1 - across) + moving[layer, top, left + 1] * across
                lower = moving[layer, top + 1, left] * (1 - across) + moving[layer, top + 1, left + 1] * across
                terms[term, row, column] = upper * (1 - down) + lower * down
            terms[1, row, column] = terms[0, row, column] * ((2 * y + 1) / side - 1)
            terms[3, row, column] = terms[2, row, column] * ((2 * x + 1) / side - 1)
            terms[5, row, column], terms[6, row, column] = 1, fixed[0, y, x]
    flat = terms.reshape(7, count[0] * count[1])
    for one in range(6):
        for other in range(7):
            total = 0.0
            for at in range(flat.shape[1]):
                total += np.float64(flat[one, at]) * flat[other, at]
            normal[one, other] = total
    return terms[6], terms[4], normal


def _smoothed(image: Grey) -> Grey:
    rows = image[:-2] + 2 * image[1:-1] + image[2:]
    return (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16


def _correlation(first: Grey, second: Grey) -> float:
    a, b = (first - first.mean()).ravel(), (second - second.mean()).ravel()
    return float(a @ b / (np.sqrt((a @ a) * (b @ b)) + 1e-6))
