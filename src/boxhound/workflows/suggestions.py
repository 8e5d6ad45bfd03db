"""What to show with an image: the boxes to accept, and the windows that a click can take."""

import numpy as np

from boxhound.boxes import Boxes, Labels, iou
from boxhound.detector.model import DEFAULT_MIN_SCORE
from boxhound.detector.suppression import suppress
from boxhound.store.images import ImageRow
from boxhound.workflows.loop import Turn
from boxhound.workflows.pool import Pool

_FEW_OBJECTS = 5
_SHARE_OF_BEST = 0.6


def suggest(pool: Pool, turn: Turn, image: ImageRow, known: Labels) -> Boxes:
    """Boxes for the classes that the image is not labelled for."""
    found = turn.model.detect(pool.windows(image, turn.model.tile_side), 0)
    return worth_showing(pool, turn, found.scaled(image.width, image.height), known)


def unlearned(pool: Pool, turn: Turn) -> list[str]:
    """The classes whose first boxes have yet to be drawn."""
    return [name for name in turn.known.names if turn.known.objects[name] < pool.method.first_boxes]


def worth_showing(pool: Pool, turn: Turn, found: Boxes, known: Labels) -> Boxes:
    # Scores from a name alone can all be low, so at first the best in the pool are offered whatever they score.
    least = dict.fromkeys(turn.known.names, DEFAULT_MIN_SCORE)
    for column, name in enumerate(turn.known.names):
        if turn.known.objects[name] < _FEW_OBJECTS:
            best = turn.model.calibration.chances(turn.best_scores[column : column + 1], column)[0]
            least[name] = min(DEFAULT_MIN_SCORE, _SHARE_OF_BEST * float(best))
    least |= dict.fromkeys(unlearned(pool, turn), np.inf)
    found = found[found.scores >= min(least.values())]
    found = found[np.array([box.label not in known.answered and box.score >= least[box.label] for box in found], bool)]
    # Two boxes on one object hide each other, and Enter would accept both.
    repeats = np.triu(iou(found.xyxy, found.xyxy) > 0.7, 1).any(axis=0)
    return found[~repeats & ~(iou(found.xyxy, known.boxes.xyxy) > 0.6).any(axis=1)]


def clickable(pool: Pool, turn: Turn, image: ImageRow, name: str) -> Boxes:
    """Every distinct window for a class, however low its score, best first."""
    candidates = turn.model.candidates(pool.windows(image, turn.model.tile_side))
    boxes, logits = (each[turn.model.classes.index(name)] for each in candidates)
    rows, scores = suppress(boxes, logits, float(logits.min()))
    return Boxes(boxes[rows], np.full(len(rows), name), scores).scaled(image.width, image.height)
