"""Find the labels that the detector most disagrees with."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import expit

from boxhound.boxes import Box, Labels, covered, iou
from boxhound.detector.model import DEFAULT_MIN_SCORE, Model
from boxhound.detector.windows import Array, batches
from boxhound.parallel import parallel_map
from boxhound.workflows.pool import Pool

_NEAR = 0.3  # IoU


class Doubt(NamedTuple):
    amount: float  # 0 to 1
    reason: str = ""
    box: Box | None = None


def doubts(pool: Pool, model: Model, labels: dict[int, Labels]) -> dict[int, Doubt]:
    """The strongest doubt about each image. Boxes are shares of the image."""

    def compare(ids: Sequence[int]) -> list[tuple[list[Box], list[Box]]]:
        features = pool.read(ids)
        scores = expit(model.scorer(features))
        return [_compare(labels[i], model.classes, *rest) for i, *rest in zip(ids, features.boxes, scores, strict=True)]

    compared = [image for batch in parallel_map(compare, batches(list(labels))) for image in batch]
    drawn = [box for _, boxes in compared for box in boxes]
    total = Counter(box.label for box in drawn)
    found = Counter(box.label for box in drawn if box.score >= DEFAULT_MIN_SCORE)

    def strongest(strays: list[Box], boxes: list[Box]) -> Doubt:
        missed = [Doubt(box.score, f"Perhaps a missed {box.label}", box) for box in strays]
        # Seeing nothing in a box means little from a detector that misses many of the class.
        weights = (0.75 * (found[box.label] / total[box.label]) ** 3 * (1 - box.score) ** 8 for box in boxes)
        wrong = [Doubt(weight, f"Perhaps not a {box.label}", box) for weight, box in zip(weights, boxes, strict=True)]
        return max([Doubt(0.0), *missed, *wrong], key=lambda doubt: doubt.amount)

    return {image: strongest(*both) for image, both in zip(labels, compared, strict=True)}


def _compare(labels: Labels, classes: Sequence[str], windows: Array, scores: Array) -> tuple[list[Box], list[Box]]:
    """Each class's best window away from its boxes; and the boxes, each with the score of its best window."""
    strays, drawn = [], []
    for name, chances in zip(classes, scores.T, strict=True):
        truth = labels.boxes.of(name)
        near = iou(windows, truth.xyxy) > _NEAR
        if labels.complete(name):
            away = chances * ~(near | (covered(windows, truth.xyxy) > 0.8)).any(axis=1)
            strays.append(Box(name, *windows[away.argmax()].tolist())._replace(score=float(away.max())))
        supports = (chances[:, None] * near).max(axis=0).tolist()
        drawn += [box._replace(score=best) for box, best in zip(truth, supports, strict=True) if not box.difficult]
    return strays, drawn
