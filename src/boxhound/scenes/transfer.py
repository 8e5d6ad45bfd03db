"""Label transfer (Liu, Yuen and Torralba, 2009): warp similar scenes' labels onto an image, and merge them.

Labels are numbered from 0, and the number of classes itself stands for no label.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import uniform_filter

from boxhound.images import within
from boxhound.scenes.appearance import Appearance, Array
from boxhound.scenes.flow import Energy, find_flow

Map = NDArray[np.uint8]

POINTS = 4  # labels along a cell's side

_ENERGY = Energy(reach=12, mismatch=0.7, displacement=0.002, smoothness=0.005, jump=0.05)
_TRUST = 0.05  # the distance at which a match counts 1/e as much
_SMOOTHED_SIDE, _DECIDED_SIDE = 480, 1280  # pixels
_RADIUS, _FLAT = 0.02, 3e-4  # of the longer side; and of the image's variance
_UNLIKELY = 0.1


def by_cell(labels: Map) -> Map:
    """(rows, columns, points), from a square map of `POINTS` to a cell."""
    grid = len(labels) // POINTS
    return labels.reshape(grid, POINTS, grid, POINTS).swapaxes(1, 2).reshape(grid, grid, -1)


def vote(maps: Iterable[Map], classes: int) -> Array:
    """(classes, height, width): the baseline, with no alignment."""
    return np.mean([each == np.arange(classes)[:, None, None] for each in maps], axis=0, dtype=np.float32)


def transfer(cells: NDArray[np.float16], scenes: Iterable[tuple[Array, Map]], prior: Appearance, classes: int) -> Array:
    """(classes, height, width). Each scene is its embedded cells, and its labels."""
    grid, own = len(cells), prior.embed(cells)
    votes = np.zeros((grid, grid, classes + 1, POINTS * POINTS), np.float32)
    y, x, point = np.indices((grid, grid, POINTS * POINTS), sparse=True)
    for embedded, labels in scenes:
        flow = find_flow(own, embedded, _ENERGY)
        votes[y, x, by_cell(labels)[flow.rows, flow.columns], point] += np.exp(-flow.distances / _TRUST)[..., None]
    # The prior counts as one perfect match, so it decides where no scene has a good one.
    chances = votes[:, :, :classes] + prior.chances(cells, classes)
    chances /= chances.sum(axis=2, keepdims=True)
    laid_out = chances.reshape(grid, grid, classes, POINTS, POINTS).transpose(2, 0, 3, 1, 4)
    return laid_out.reshape(classes, grid * POINTS, -1)


def decide(chances: Array, pixels: Image.Image, smooth: bool) -> Map:
    """The likeliest class of each pixel, up to a size."""
    peaks = chances.max(axis=(1, 2))
    planes = chances[likely := np.flatnonzero(peaks >= min(_UNLIKELY, peaks.max()))]
    if smooth:
        guide = pixels.resize(within(pixels.size, _SMOOTHED_SIDE), reducing_gap=3)
        planes = _guided(_resized(planes, guide.size), np.asarray(guide, np.float32).transpose(2, 0, 1))
    return likely.astype(np.uint8)[_resized(planes, within(pixels.size, _DECIDED_SIDE)).argmax(axis=0)]


def _guided(planes: Array, colours: Array) -> Array:
    """The guided filter (He, Sun and Tang, 2010): in each window, a plane becomes a linear function of the colours."""

    def mean(values: Array) -> Array:
        return uniform_filter(values, 2 * round(_RADIUS * max(colours.shape)) + 1, axes=(-2, -1))

    colours = np.ascontiguousarray((colours - colours.mean()) / (3 * colours.std() + 1))  # so that dusk has edges too
    local, level = mean(colours), mean(planes)
    spread = mean(colours[:, None] * colours) - local[:, None] * local + _FLAT * np.eye(3, dtype="f")[..., None, None]
    inverse = np.cross(spread[[1, 2, 0]], spread[[2, 0, 1]], axis=1)
    inverse /= (inverse[0] * spread[0]).sum(axis=0)
    slopes = np.einsum("ijyx,jcyx->icyx", inverse, mean(colours[:, None] * planes) - local[:, None] * level)
    return (mean(slopes) * colours[:, None]).sum(axis=0) + mean(level - (slopes * local[:, None]).sum(axis=0))


def _resized(planes: Array, size: tuple[int, int]) -> Array:
    return np.stack([np.asarray(Image.fromarray(each).resize(size, Image.Resampling.BILINEAR)) for each in planes])
