"""What one labelled image teaches about each of its windows."""

from collections.abc import Sequence

import numpy as np

from boxhound.boxes import Boxes, Labels, covered, iou
from boxhound.detector.metrics import Matches, match_voc
from boxhound.detector.suppression import suppress
from boxhound.detector.windows import Array

# A window's target rises from 0 to 1 between these overlaps with an object.
_WRONG, _RIGHT = 0.4, 0.7
_NEAR_DIFFICULT = 0.3


class Example:
    """The arrays are (windows, classes)."""

    def __init__(self, labels: Labels, classes: Sequence[str], windows: Array, name_logits: Array) -> None:
        self.labels = labels
        self.targets = np.zeros(name_logits.shape, np.float16)
        self.known = np.zeros(name_logits.shape, bool)
        self.moves: list[Array] = []  # for each class, from its windows with a target above 0 to their objects
        self.name_matches: list[Matches | None] = []  # how the name alone did, where that can be told

        for column, name in enumerate(classes):
            truth = labels.boxes.of(name)
            objects, moves = truth.xyxy[~truth.difficult], np.zeros((0, 4), np.float32)
            if len(objects):
                overlaps = iou(windows, objects)
                self.targets[:, column] = np.clip((overlaps.max(axis=1) - _WRONG) / (_RIGHT - _WRONG), 0, 1)
                near = self.targets[:, column] > 0
                sizes = np.tile(windows[near, 2:] - windows[near, :2], 2)
                moves = ((objects[overlaps[near].argmax(axis=1)] - windows[near]) / sizes).astype(np.float32)
            self.moves.append(moves)

            matches = None
            if labels.complete(name):
                regions = truth.xyxy[truth.difficult]
                vague = (iou(windows, regions) > _NEAR_DIFFICULT) | (covered(windows, regions) > 0.9)
                self.known[:, column] = ~vague.any(axis=1)
                logits = np.ascontiguousarray(name_logits[:, column])
                rows, scores = suppress(windows, logits, float(np.sort(logits)[-100:][0]))
                matches = match_voc(Boxes(windows[rows], np.full(len(rows), name), scores), truth)
            self.name_matches.append(matches)

        self.known |= self.targets > 0
        self.active = self.targets > 0  # the windows being trained on
        self.rows = np.full(len(windows), -1)  # where the learner keeps each window's features, once it needs them
