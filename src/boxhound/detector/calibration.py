"""Make scores into chances, and find the least score that gives a wanted recall or precision."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from boxhound.boxes import Floats
from boxhound.detector.metrics import Matches, Ranking
from boxhound.detector.model import Calibration

_LEAST_OBJECTS = 5  # to measure a recall or precision on

# The many lower scores would decide the fit, and nobody sees them. But where there are objects, the best few count.
_FITTED_FROM, _FITTED_PER_OBJECT = 0.03, 3
_FIRMNESS = np.array([12.0, 3.0])  # with which the slope and offset are held to their usual values

# The usual offset. A class learned from few images scores low on new ones, and cross-validation has too few to show it.
_SHYNESS, _SHYNESS_UNSEEN = 2.5, 1.0


class Target(NamedTuple):
    measure: str  # "recall" or "precision"
    value: float


def calibrate(classes: Sequence[Sequence[Matches]], targets: Sequence[Target | None]) -> Calibration:
    """From each class's detections on images that the model did not train on."""
    made = Calibration.plain(len(classes))
    for column, (images, target) in enumerate(zip(classes, targets, strict=True)):
        made.slopes[column], made.offsets[column] = _fit(images)
        ranking = Ranking(images)
        if ranking.objects.sum() >= _LEAST_OBJECTS and len(ranking.scores):
            chances, (recall, precision) = made.chances(ranking.scores, column), ranking.curve()
            if target:
                made.least[column] = chances[_cut(recall, precision, target)] * (1 - 1e-6)
            if kept := np.count_nonzero(chances >= made.least[column]):
                made.recalls[column] = recall[kept - 1]
                made.precisions[column] = recall[kept - 1] * ranking.objects.sum() / kept
    return made


def _fit(images: Sequence[Matches]) -> Floats:
    """Platt's scaling. The boxes in one image err together, so a crowded image counts for less than its boxes."""
    holding = sum(each.objects > 0 for each in images)
    usual = np.array([1, _SHYNESS / np.sqrt(holding + 1) if holding else _SHYNESS_UNSEEN])
    lengths = (max(np.count_nonzero(each.scores >= _FITTED_FROM), _FITTED_PER_OBJECT * each.objects) for each in images)
    kept = [(each.scores[:count], each.hits[:count]) for each, count in zip(images, lengths, strict=True)]
    if not any(len(scores) for scores, _ in kept):
        return usual
    scores, hits = map(np.concatenate, zip(*kept, strict=True))
    counts = np.concatenate([np.full(len(each), 1 / np.sqrt(max(1, found.sum()))) for each, found in kept])
    inputs = np.c_[logit(scores.clip(0, 1 - 1e-6)), np.ones(len(scores))]

    def objective(line: Floats) -> tuple[float, Floats]:
        logits, pull = inputs @ line, _FIRMNESS * (line - usual)
        loss = counts @ (np.logaddexp(0, logits) - hits * logits) + pull @ (line - usual) / 2
        return loss, inputs.T @ (counts * (expit(logits) - hits)) + pull

    return minimize(objective, usual, jac=True, bounds=[(0.3, 3), (-6, 6)]).x


def _cut(recall: Floats, precision: Floats, target: Target) -> int:
    """The last detection to keep. Where the target is out of reach, the cut that comes nearest to it."""
    if target.measure == "recall":
        return int(np.argmax(recall >= min(target.value, recall[-1])))
    return int(np.flatnonzero(precision >= min(target.value, precision[0]))[-1])
