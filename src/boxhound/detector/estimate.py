"""How sure a figure from a few held-out images is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from boxhound.boxes import Floats
from boxhound.detector.metrics import Ranking

CONFIDENCE = 0.9
LEAST_IMAGES = 3  # with an object in them
_RESAMPLES = 200
_WORTHWHILE_GAIN = 0.03  # of AP, for twice the answers


@dataclass(frozen=True)
class Estimate:
    """Mean AP over classes, from 0 to 1."""

    value: float
    low: float
    high: float
    resampled: Floats
    images: int  # that hold an object


def estimate(rankings: Sequence[Ranking]) -> Estimate | None:
    """From one ranking for each class, all over the same images. None if there is too little to go on."""
    rankings = [ranking for ranking in rankings if ranking.objects.any()]
    objects = np.sum([ranking.objects for ranking in rankings], axis=0)
    images = int(np.count_nonzero(objects))
    if images < LEAST_IMAGES:
        return None
    # Whole images are reweighted, since the objects in one are alike. The seed is fixed, so two models' draws pair up.
    draws = np.random.default_rng(0).exponential(size=(_RESAMPLES, len(objects)))
    resampled = np.mean([ranking.average_precisions(draws) for ranking in rankings], axis=0)
    value = float(np.mean([ranking.average_precision() for ranking in rankings]))
    # Reweighting cannot show a miss that the sample lacks, so the spread is never less than that of a plain count.
    count = objects.sum() + 4
    centre = (value * objects.sum() + 2) / count
    spread = max(_spread(resampled, images), np.sqrt(centre * (1 - centre) / count))
    reach = _quantile(images) * spread
    return Estimate(
        value, max(0.0, min(value, centre) - reach), min(1.0, max(value, centre) + reach), resampled, images
    )


def trend(half: Estimate, whole: Estimate) -> str:
    """Whether the second half of the answers helped: "rising", "flat" or "unknown"."""
    gain = whole.value - half.value
    reach = _quantile(whole.images, 2 * CONFIDENCE - 1) * _spread(whole.resampled - half.resampled, whole.images)
    if gain + reach < _WORTHWHILE_GAIN and whole.images >= 2 * LEAST_IMAGES:
        return "flat"
    return "rising" if gain - reach > 0 else "unknown"


def _spread(resampled: Floats, images: int) -> float:
    return float(resampled.std() * np.sqrt((images + 1) / (images - 1)))


def _quantile(images: int, confidence: float = CONFIDENCE) -> float:
    return float(stdtrit(images - 1, (1 + confidence) / 2))
