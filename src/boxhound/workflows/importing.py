"""Bring labels into a project: all of them, or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from boxhound.boxes import Labels
from boxhound.formats.table import read_labels
from boxhound.store import Store
from boxhound.workflows.truth import Problems, Truth


@dataclass(frozen=True)
class Imported:
    images: int
    boxes: int
    unchanged: int
    new_classes: list[str]
    problems: Problems


def import_labels(store: Store, path: Path, classes: Sequence[str] | None = None) -> Imported:
    """Import the classes named, or else all in the file, adding those that the project lacks."""
    labels = read_labels(path)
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
        return Imported(
            images=len(changed),
            boxes=sum(len(given.boxes) for given in changed.values()),
            unchanged=len(found) - len(changed),
            new_classes=[name for name in store.classes.names() if name not in before],
            problems=dict(truth.problems),
        )


def _holds(current: Labels | None, given: Labels) -> bool:
    """Whether the project says this already, allowing for the rounding in files."""
    current = (current or Labels()).only(given.answered)
    if (current.answered, current.crowded) != (given.answered, given.crowded):
        return False
    pairs = ((current.boxes.of(name), given.boxes.of(name)) for name in given.answered)
    return all(np.array_equal(a.flags, b.flags) and np.allclose(a.xyxy, b.xyxy, 0, 0.02) for a, b in pairs)
