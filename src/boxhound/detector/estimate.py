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
    images = int(np.count_nonzero(np.sum([ranking.objects for ranking in rankings], axis=0)))
    if images < LEAST_IMAGES:
        return None
    seen = [ranking for ranking in rankings if ranking.objects.any()]
    # Whole images are reweighted, since the objects in one are alike. The seed is fixed, so two models' draws pair up.
    draws = np.random.default_rng(0).exponential(size=(_RESAMPLES, len(seen[0].objects)))
    resampled = np.array([ranking.average_precisions(draws) for ranking in seen])
    values = np.array([ranking.average_precision() for ranking in seen])

    # Reweighting cannot show a miss that the sample lacks. So each class is also treated as a count of hits, with one
    # more hit and one more miss, where objects that share an image count for less.
    counts = np.array([np.sqrt(ranking.objects).sum() for ranking in seen])
    centres = (values * counts + 1) / (counts + 2)
    variances = np.maximum(centres * (1 - centres) / (counts + 2), resampled.var(axis=1))
    unseen = len(rankings) - len(seen)  # of these nothing is known: any AP from 0 to 1 is as likely
    value, centre = float(values.mean()), (centres.sum() + unseen / 2) / len(rankings)
    reach = _quantile(images) * np.sqrt(variances.sum() + unseen / 12) / len(rankings)
    low, high = max(0.0, min(value, centre) - reach), min(1.0, max(value, centre) + reach)
    return Estimate(value, float(low), float(high), resampled.mean(axis=0), images)


def trend(half: Estimate, whole: Estimate) -> str:
    """Whether the second half of the answers helped: "rising", "flat" or "unknown"."""
    gain = whole.value - half.value
    spread = (whole.resampled - half.resampled).std() * np.sqrt((whole.images + 1) / (whole.images - 1))
    reach = _quantile(whole.images, 2 * CONFIDENCE - 1) * spread
    if gain + reach < _WORTHWHILE_GAIN and whole.images >= 2 * LEAST_IMAGES:
        return "flat"
    return "rising" if gain - reach > 0 else "unknown"


def _quantile(images: int, confidence: float = CONFIDENCE) -> float:
    return float(stdtrit(images - 1, (1 + confidence) / 2))
