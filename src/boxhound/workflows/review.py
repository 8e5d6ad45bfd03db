"""Find the labels that the detector most disagrees with."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import expit

from boxhound.boxes import Box, Labels, covered, iou
from boxhound.detector.model import Model
from boxhound.detector.tiling import Grid
from boxhound.detector.windows import Array, batches
from boxhound.parallel import parallel_map
from boxhound.workflows.pool import Pool

_NEAR = 0.3  # IoU
_FOUND = 0.25  # score


class Doubt(NamedTuple):
    amount: float  # 0 to 1
    reason: str = ""
    box: Box | None = None


def doubts(pool: Pool, model: Model, labels: dict[int, Labels]) -> dict[int, Doubt]:
    """The strongest doubt about each image. Boxes are shares of the image."""

    def compare(batch: tuple[list[int], Grid]) -> dict[int, tuple[list[Box], list[Box]]]:
        windows, logits, _ = pool.method.score(pool, model, batch)
        scores = expit(logits) * (windows[:, :, 2:3] > 0)
        return {
            i: _compare(labels[i], model.classes, *rest) for i, *rest in zip(batch[0], windows, scores, strict=True)
        }

    grids = pool.grids(pool.store.images.some(labels).values(), model.tile_side) if model.tile_side else {}
    some = batches(labels, grids, pool.method.views_at_once)
    compared = {image: both for batch in parallel_map(compare, some) for image, both in batch.items()}
    drawn = [box for _, boxes in compared.values() for box in boxes]
    total = Counter(box.label for box in drawn)
    found = Counter(box.label for box in drawn if box.score >= _FOUND)

    def strongest(strays: list[Box], boxes: list[Box]) -> Doubt:
        missed = [Doubt(box.score, f"Perhaps a missed {box.label}", box) for box in strays]
        # Seeing nothing in a box means little from a detector that misses many of the class.
        weights = (0.75 * (found[box.label] / total[box.label]) ** 3 * (1 - box.score) ** 8 for box in boxes)
        wrong = [Doubt(weight, f"Perhaps not a {box.label}", box) for weight, box in zip(weights, boxes, strict=True)]
        return max([Doubt(0.0), *missed, *wrong], key=lambda doubt: doubt.amount)

    return {image: strongest(*compared[image]) for image in labels}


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
