"""How much an answer about each image is worth."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from boxhound.errors import BoxhoundError

Array = NDArray[np.float32]


@dataclass(frozen=True)
class Survey:
    """What the detector makes of the images in the pool."""

    scores: Array  # (images, classes, k): of the best distinct windows
    margins: Array  # (images, classes): the smallest distance of any window's logit from zero
    holding: NDArray[np.intp]  # (classes): how many labelled images have it


class Strategy(Protocol):
    @property
    def varied(self) -> bool:
        """Whether images that look like one already chosen or answered should wait."""

    def worth(self, survey: Survey, rng: np.random.Generator) -> NDArray[np.floating]:
        """(images, classes), never negative. Higher is asked first."""


class Uncertainty:
    """Doubt, summed over an image's distinct windows: an answer settles all of them.

    The objects in one image are alike, so a crowd counts for less than its sum. Scarce classes count more.
    """

    varied = True

    def worth(self, survey: Survey, rng: np.random.Generator) -> NDArray[np.floating]:
        return np.sqrt((survey.scores * (1 - survey.scores)).sum(axis=2)) / (survey.holding + 1)


class Margin:
    """The paper's rule: the image with the window nearest to the decision boundary."""

    varied = False

    def worth(self, survey: Survey, rng: np.random.Generator) -> NDArray[np.floating]:
        nearest = survey.margins == survey.margins.min(axis=1, keepdims=True)
        return nearest / (survey.margins.astype(np.float64) + 1e-9) / nearest.sum(axis=1, keepdims=True)


class Random:
    varied = False

    def worth(self, survey: Survey, rng: np.random.Generator) -> NDArray[np.floating]:
        return np.broadcast_to(rng.random((len(survey.margins), 1)), survey.margins.shape)


STRATEGIES: dict[str, Strategy] = {"uncertainty": Uncertainty(), "margin": Margin(), "random": Random()}


def get_strategy(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise BoxhoundError(f'There is no strategy "{name}". Choose from: {", ".join(STRATEGIES)}.')
    return STRATEGIES[name]
