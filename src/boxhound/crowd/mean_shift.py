"""The paper's rule: cluster by mean shift, keep what over half of the workers boxed, take the most central box."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from boxhound.boxes import Box, Boxes, Floats, area, iou
from boxhound.crowd.answers import Answer
from boxhound.crowd.merging import Merged

_BANDWIDTH = 0.5  # the paper gives none; here a window holds the boxes that overlap its centre by this IoU
_ROUNDS = 20


def merge_by_mean_shift(answers: Sequence[Answer]) -> Merged:
    by_image: dict[Hashable, dict[Hashable, Boxes]] = defaultdict(dict)
    for each in answers:
        by_image[each.image][each.worker] = each.boxes
    boxes = {image: Boxes.from_rows(_agreed(list(given.values()))) for image, given in by_image.items()}
    return Merged(boxes, {image: len(given) for image, given in by_image.items()})


def _agreed(answers: list[Boxes]) -> Iterator[Box]:
    for name in sorted({name for each in answers for name in each.labels.tolist()}):
        drawn = [each.xyxy[(each.labels == name) & (area(each.xyxy) > 0)] for each in answers]
        xyxy, worker = np.concatenate(drawn), np.repeat(np.arange(len(drawn)), [*map(len, drawn)])
        for members in _modes(xyxy):
            if (share := len(set(worker[members])) / len(answers)) > 0.5:
                best = xyxy[members][iou(xyxy[members], xyxy[members]).mean(axis=1).argmax()]
                yield Box(name, *best.tolist())._replace(score=share)


def _modes(xyxy: Floats) -> Iterator[np.ndarray]:
    centres = xyxy
    for _ in range(_ROUNDS):
        window = iou(centres, xyxy) >= _BANDWIDTH
        count = window.sum(axis=1, keepdims=True)
        before, centres = centres, np.where(count, window @ xyxy / np.maximum(count, 1), centres)
        if np.array_equal(before, centres):
            break
    # Modes within one window of each other are one, and the fullest comes first.
    free = np.ones(len(xyxy), bool)
    for mode in np.argsort(-count[:, 0], kind="stable"):
        if free[mode]:
            members = free & (iou(centres[[mode]], centres)[0] >= _BANDWIDTH)
            free &= ~members
            yield np.flatnonzero(members)
