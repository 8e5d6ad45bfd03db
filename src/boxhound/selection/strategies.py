"""How much an answer about each image is worth."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from boxhound.errors import BoxhoundError

Array = NDArray[np.float32]
Reads = Literal["scores", "hashes", "counts", "nothing"]


@dataclass(frozen=True)
class Survey:
    """What the detector makes of the images in the pool."""

    scores: Array  # (images, classes, k): of the best distinct windows
    margins: Array  # (images, classes): the smallest distance of any window's logit from zero
    windows: NDArray[np.intp]  # (images): how many each has
    holding: NDArray[np.intp]  # (classes): how many labelled images have it


class Strategy(Protocol):
    @property
    def varied(self) -> bool:
        """Whether images that look like one already chosen or answered should wait."""

    @property
    def reads(self) -> Reads:
        """Whether it needs every window's score, those that hashing finds, only their number, or nothing."""

    def worth(self, survey: Survey, rng: np.random.Generator) -> NDArray[np.floating]:
        """(images, classes), never negative. Higher is asked first."""


class Uncertainty:
    """Doubt, summed over an image's distinct windows: an answer settles all of them.

    The objects in one image are alike, so a crowd counts for less than its sum. Scarce classes count more.
    """

    varied = True
    reads: Reads = "scores"

    def worth(self, survey: Survey, rng: np.random.Generator) -> NDArray[np.floating]:
        return np.sqrt((survey.scores * (1 - survey.scores)).sum(axis=2)) / (survey.holding + 1)


class Margin:
    """The paper's rule: the image with the window nearest to the decision boundary."""

    varied = False

    def __init__(self, reads: Reads) -> None:
        self.reads = reads

    def worth(self, survey: Survey, rng: np.random.Generator) -> NDArray[np.floating]:
        nearest = survey.margins == survey.margins.min(axis=1, keepdims=True)
        return nearest / (survey.margins.astype(np.float64) + 1e-9) / nearest.sum(axis=1, keepdims=True)


class Random:
    varied = False
    reads: Reads = "nothing"

    def worth(self, survey: Survey, rng: np.random.Generator) -> NDArray[np.floating]:
        return np.broadcast_to(rng.random((len(survey.margins), 1)), survey.margins.shape)


class RandomWindows:
    """The image of a window that is drawn at random, so one with more windows is likelier."""

    varied = False
    reads: Reads = "counts"

    def worth(self, survey: Survey, rng: np.random.Generator) -> NDArray[np.floating]:
        best_draw = rng.beta(np.maximum(survey.windows, 1), 1)  # the highest of a draw for each window
        return np.broadcast_to(best_draw[:, None], survey.margins.shape)


STRATEGIES: dict[str, Strategy] = {
    "uncertainty": Uncertainty(),
    "margin": Margin("scores"),
    "hashing": Margin("hashes"),
    "random": Random(),
    "random-windows": RandomWindows(),
}


def get_strategy(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise BoxhoundError(f'There is no strategy "{name}". Choose from: {", ".join(STRATEGIES)}.')
    return STRATEGIES[name]
