"""Find the labels that the detector most disagrees with."""

from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import expit

from boxhound.boxes import Box, Labels, covered, iou
from boxhound.detector.model import Model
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

    def judge(ids: Sequence[int]) -> list[Doubt]:
        features = pool.read(ids)
        scores = expit(model.scorer(features))
        return [_doubt(labels[i], model.classes, *rest) for i, *rest in zip(ids, features.boxes, scores, strict=True)]

    judged = (doubt for batch in parallel_map(judge, batches(list(labels))) for doubt in batch)
    return dict(zip(labels, judged, strict=True))


def _doubt(labels: Labels, classes: Sequence[str], windows: Array, scores: Array) -> Doubt:
    found = [Doubt(0.0)]
    for name, chances in zip(classes, scores.T, strict=True):
        truth = labels.boxes.of(name)
        near = iou(windows, truth.xyxy) > _NEAR
        if labels.complete(name):
            stray = chances * ~(near | (covered(windows, truth.xyxy) > 0.8)).any(axis=1)
            where = Box(name, *windows[stray.argmax()].tolist())
            found.append(Doubt(float(stray.max()), f"Perhaps a missed {name}", where))
        for box, support in zip(truth, (chances[:, None] * near).max(axis=0), strict=True):
            if not box.difficult:
                # Hard objects score low too, so only a box with next to no support ranks beside a confident miss.
                found.append(Doubt(float(0.75 * (1 - support) ** 8), f"Perhaps not a {name}", box))
    return max(found, key=lambda doubt: doubt.amount)
