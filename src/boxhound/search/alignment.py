"""Lay one thumbnail over another, allowing for a light crop, and see how well they agree."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

SIDE = 64

_STEPS = ((16, 5), (32, 3), (64, 2))  # sides, and rounds of Gauss-Newton at each
_LEAST_OVERLAP = 0.6  # along each side
_HOPELESS = 0.5  # correlation at a coarse side
_STILL = 0.004  # of the side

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
        layers = np.stack([moving, *np.gradient(moving)])
        for _ in range(rounds):
            if not (overlap := _overlap(fixed, layers, warp)):
                return Agreement()
            target, (image, down, across), (y, x) = overlap
            terms = np.stack([down, down * y[:, None], across, across * x, image, np.ones_like(image)]).reshape(6, -1)
            normal = terms.astype(np.float64) @ terms.T
            step = np.linalg.solve(normal + 1e-3 * np.eye(6), terms @ target.ravel())
            warp += (step[:4] / max(step[4], 0.5)).clip(-1.5, 1.5).reshape(2, 2) * (1, 2) / side
        if not (overlap := _overlap(fixed, layers[:1], warp)):
            return Agreement()
        target, (image,), _ = overlap
        if _correlation(target, image) < _HOPELESS:
            return Agreement()
    target, image = _smoothed(target), _smoothed(image)
    detail = _correlation(*(each[1:-1, 1:-1] - _smoothed(each) for each in (target, image)))
    return Agreement(detail, float(np.abs(target - image).max()), bool(np.abs(warp).max() > _STILL))


def _reduced(pixels: NDArray[np.uint8], side: int) -> Grey:
    return pixels.reshape(side, SIDE // side, side, SIDE // side).mean(axis=(1, 3), dtype=np.float32)


def _overlap(fixed: Grey, layers: Grey, warp: NDArray[np.float64]) -> tuple[Grey, Grey, list[Grey]] | None:
    """The part of `fixed` that the warped layers cover, those layers, and the positions there from -1 to 1."""
    side = len(fixed)
    index = np.arange(side, dtype=np.float32)
    centred = (index + 0.5) / side - 0.5
    kept, weights = [], []
    for shift, stretch in warp.tolist():
        source = index + side * (shift + stretch * centred)
        inside = (source > -0.25) & (source < side - 0.75)
        if inside.sum() < _LEAST_OVERLAP * side or stretch < _LEAST_OVERLAP - 1:
            return None
        kept.append(inside)
        weights.append((1 - np.abs(source[inside, None].clip(0, side - 1) - index)).clip(0))
    return fixed[kept[0]][:, kept[1]], weights[0] @ layers @ weights[1].T, [2 * centred[each] for each in kept]


def _smoothed(image: Grey) -> Grey:
    rows = image[:-2] + 2 * image[1:-1] + image[2:]
    return (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16


def _correlation(first: Grey, second: Grey) -> float:
    a, b = (first - first.mean()).ravel(), (second - second.mean()).ravel()
    return float(a @ b / (np.sqrt((a @ a) * (b @ b)) + 1e-6))
