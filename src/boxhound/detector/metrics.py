"""Average precision for one class, by the VOC 2007 rule and by COCO's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boxhound.boxes import Boxes, Floats, covered, iou

_VOC_RECALLS = np.arange(11) / 10
_COCO_RECALLS = np.linspace(0, 1, 101)
_COCO_OVERLAPS = np.linspace(0.5, 0.95, 10)
_COCO_MOST_BOXES = 100


@dataclass(frozen=True)
class Matches:
    """One image's detections, without those that count for nothing."""

    scores: Floats
    hits: NDArray[np.bool_]
    objects: int


class Ranking:
    """Many images' detections, best first."""

    def __init__(self, images: Sequence[Matches]) -> None:
        scores = np.concatenate([np.zeros(0), *(image.scores for image in images)])
        order = np.argsort(-scores, kind="stable")
        self.scores = scores[order]
        self._hits = np.concatenate([np.zeros(0, bool), *(image.hits for image in images)])[order]
        self._images = np.repeat(np.arange(len(images)), [len(image.scores) for image in images])[order]
        self.objects = np.array([image.objects for image in images], int)

    def curve(self, weights: Floats | None = None) -> tuple[Floats, Floats]:
        """Recall down the ranking, and the best precision from there on. `weights` says how often each image counts."""
        weights = np.ones(len(self.objects)) if weights is None else weights
        counts = weights[self._images]
        found = np.cumsum(counts * self._hits)
        precision = found / np.maximum(np.cumsum(counts), 1e-12)
        return found / max(weights @ self.objects, 1e-12), np.maximum.accumulate(precision[::-1])[::-1]

    def average_precision(self, weights: Floats | None = None, recalls: Floats = _VOC_RECALLS) -> float:
        """NaN if there is no object to find."""
        if not (self.objects.sum() if weights is None else weights @ self.objects):
            return float("nan")
        recall, precision = self.curve(weights)
        slack = 0 if weights is None else 1e-9  # weighted sums may fall a hair short of full recall
        return float(np.append(precision, 0)[np.searchsorted(recall, recalls - slack)].mean())

    def f1(self, least_scores: Floats) -> Floats:
        """Of the detections that reach each of these scores."""
        kept = np.searchsorted(-self.scores, -least_scores, side="right")
        return 2 * np.r_[0, np.cumsum(self._hits)][kept] / np.maximum(kept + self.objects.sum(), 1)

    def average_precisions(self, weightings: Floats) -> Floats:
        return np.array([self.average_precision(weights) for weights in weightings])


def match_voc(found: Boxes, truth: Boxes) -> Matches:
    """Each detection goes to the object it overlaps most, and only the first to get there is a hit."""
    order = np.argsort(-found.scores, kind="stable")
    hits, counted = np.zeros(len(found), bool), np.ones(len(found), bool)
    if len(truth):
        overlaps = iou(found.xyxy[order], truth.xyxy)
        nearest = len(truth) - 1 - overlaps[:, ::-1].argmax(axis=1)
        close = np.flatnonzero(overlaps.max(axis=1) >= 0.5)
        hits[close[np.unique(nearest[close], return_index=True)[1]]] = True
        counted[close] = ~truth.difficult[nearest[close]]
    return Matches(found.scores[order][counted], hits[counted], int((~truth.difficult).sum()))


def coco_average_precisions(images: Sequence[tuple[Boxes, Boxes]]) -> Floats:
    """AP at IoU 0.5, 0.55 ... 0.95, from each image's (found, truth)."""
    matched = [_match_coco(found, truth) for found, truth in images]
    rankings = (Ranking([image[level] for image in matched]) for level in range(len(_COCO_OVERLAPS)))
    return np.array([ranking.average_precision(recalls=_COCO_RECALLS) for ranking in rankings])


def _match_coco(found: Boxes, truth: Boxes) -> list[Matches]:
    """Each detection takes the best object still free. Failing that, a difficult region absorbs it."""
    order = np.argsort(-found.scores, kind="stable")[:_COCO_MOST_BOXES]
    edges, scores = found.xyxy[order], found.scores[order]
    if not len(truth):
        return [Matches(scores, np.zeros(len(scores), bool), 0)] * len(_COCO_OVERLAPS)
    overlaps = iou(edges, truth.xyxy[~truth.difficult][::-1])  # reversed, as COCO breaks ties to the last
    absorbed = covered(edges, truth.xyxy[truth.difficult]).max(axis=1, initial=0)
    levels = []
    for least in _COCO_OVERLAPS:
        hits, free = np.zeros(len(edges), bool), np.ones(overlaps.shape[1], bool)
        for row in np.flatnonzero((overlaps >= least).any(axis=1)):
            best = (overlaps[row] * free).argmax()
            if free[best] and overlaps[row, best] >= least:
                hits[row], free[best] = True, False
        counted = hits | (absorbed < least)
        levels.append(Matches(scores[counted], hits[counted], len(free)))
    return levels
