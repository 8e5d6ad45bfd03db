"""Bring labels into a project: all of them, or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from boxhound.boxes import Labels
from boxhound.errors import BoxhoundError
from boxhound.formats.labels.label_set import Problems
from boxhound.formats.labels.reading import read_labels
from boxhound.store import Store
from boxhound.workflows.truth import Truth


@dataclass(frozen=True)
class Imported:
    images: int
    boxes: int
    unchanged: int
    new_classes: list[str]
    problems: Problems


def import_labels(store: Store, path: Path, classes: Sequence[str] = (), validation: bool | None = None) -> Imported:
    """Import the classes named, or else all in the file, adding those that the project lacks."""
    labels = read_labels(path, classes or store.classes.names())
    if labels.images and not (labels.classes or classes):  # every image is empty, of whatever was looked for
        raise BoxhoundError(f"{path} has no box and names no class, so it does not say what its images lack.")
    with store.database.transaction():
        before = store.classes.names()
        wanted = [
            (store.classes.find(name) or store.classes.add(name, labels.classes.get(name, ""))).name
            for name in classes or labels.classes
        ]
        truth, current = Truth(path, labels, wanted), store.answers.labels()
        found = truth.for_project(store)
        changed = {image: given for image, given in found.items() if not _holds(current.get(image.id), given)}
        for image, given in changed.items():
            store.answers.record(image, given, "import")
        if validation is not None:
            store.answers.set_validation([image.id for image in found], validation)
        return Imported(
            images=len(changed),
            boxes=sum(len(given.boxes) for given in changed.values()),
            unchanged=len(found) - len(changed),
            new_classes=[name for name in store.classes.names() if name not in before],
            problems=dict(truth.problems),
        )


def _holds(current: Labels | None, given: Labels) -> bool:
    """Whether the project says this already, allowing for VOC's rounding to whole pixels."""
    current = (current or Labels()).only(given.answered)
    if (current.answered, current.crowded) != (given.answered, given.crowded):
        return False
    pairs = ((current.boxes.of(name), given.boxes.of(name)) for name in given.answered)
    return all(np.array_equal(a.flags, b.flags) and np.allclose(a.xyxy, b.xyxy, 0, 0.501) for a, b in pairs)
