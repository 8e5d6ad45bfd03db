"""Put a task together: its images, their suggestions, and any check or planted box among them."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from boxhound.boxes import Boxes, Floats, Labels, iou
from boxhound.crowd.traps import wrong_box
from boxhound.store.images import ImageRow
from boxhound.store.tasks import Row, Showing
from boxhound.workflows.loop import Turn
from boxhound.workflows.pool import Pool
from boxhound.workflows.suggestions import worth_showing

GRID_IMAGES = 12
EXAMPLES = 3  # for each class

_PLAUSIBLE = 0.05  # score
_MOST_SUGGESTED = 300
_MOST_KEPT = 2000  # images' suggestions


def example_images(owners: Mapping[int, Labels], name: str) -> list[int]:
    """Every other one of the owner's first, which leaves some for checks."""
    holding = [image for image, labels in owners.items() if (labels.boxes.of(name).flags[:, 1:] == 0).all(axis=1).any()]
    return holding[: 2 * EXAMPLES : 2]


def check_images(owners: Mapping[int, Labels], names: Sequence[str]) -> list[int]:
    shown = {image for name in names for image in example_images(owners, name)}
    return [image for image, labels in owners.items() if image not in shown and all(map(labels.complete, names))]


class Composer:
    def __init__(self, pool: Pool, rng: np.random.Generator) -> None:
        self._pool, self._rng = pool, rng
        # An image goes to several workers within moments, and a slightly older model's suggestions serve them all.
        self._known: dict[object, tuple[Boxes, Floats]] = {}

    def box_task(self, turn: Turn, image: ImageRow, truth: Labels | None, trap: bool) -> Showing:
        """A check always has a wrong suggestion, and lacks a right one."""
        suggested, plausible = self.suggestions(turn, image)
        if truth and len(truth.boxes):
            plausible = np.vstack([plausible, truth.boxes.xyxy])
            hidden = truth.boxes.xyxy[[self._rng.integers(len(truth.boxes))]]
            suggested = suggested[iou(suggested.xyxy, hidden)[:, 0] < 0.5]
        planted = wrong_box(suggested, plausible, turn.known.names, self._rng) if trap or truth else Boxes()
        ids = {each.name: each.id for each in turn.known.classes}

        def rows(boxes: Boxes) -> list[Row]:
            return [[ids[box.label], *(round(edge, 6) for edge in box[1:5])] for box in boxes]

        shown = sorted(rows(suggested) + rows(planted), key=lambda row: row[1])  # so that its place gives nothing away
        return Showing(image, bool(truth), shown, next(iter(rows(planted)), None))

    def grid_task(self, images: Iterable[ImageRow], checks: Iterable[ImageRow]) -> list[Showing]:
        showings = [*map(Showing, images), *(Showing(image, True) for image in checks)]
        return [showings[place] for place in self._rng.permutation(len(showings))]

    def suggestions(self, turn: Turn, image: ImageRow) -> tuple[Boxes, Floats]:
        """With the places where an object is plausible. Any thread may call it, to have them ready."""
        if not (known := self._known.get(key := (image.id, turn.known.classes))):
            found = turn.model.detect(self._pool.windows(image, turn.model.tile_side), 0)
            boxes = worth_showing(self._pool, turn, found, Labels())[:_MOST_SUGGESTED]
            known = boxes, found.xyxy[found.scores >= _PLAUSIBLE][: 10 + 2 * len(boxes)]
            if len(self._known) >= _MOST_KEPT:
                self._known = {}
            self._known[key] = known
        return known
