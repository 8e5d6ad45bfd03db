"""The one box type, and the geometry that every floor shares."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boxhound.errors import BoxhoundError

Floats = NDArray[np.floating[Any]]

# "difficult" marks a box or region that counts as neither a hit nor a miss.
FLAGS = ("truncated", "unusual", "difficult")


class Box(NamedTuple):
    """One row of `Boxes`."""

    label: str
    x1: float
    y1: float
    x2: float
    y2: float
    score: float = 1.0
    truncated: bool = False
    unusual: bool = False
    difficult: bool = False


@dataclass(frozen=True, init=False, eq=False)
class Boxes:
    """Labelled boxes on one image, as parallel arrays. Index it with a mask, a slice or a list of rows.

    `xyxy` is (n, 4): zero-based pixel edges of the upright image. `flags` is (n, 3), in the order of `FLAGS`.
    """

    xyxy: NDArray[np.float64]
    labels: NDArray[np.str_]
    scores: NDArray[np.float64]
    flags: NDArray[np.bool_]

    def __init__(
        self,
        xyxy: ArrayLike = (),
        labels: ArrayLike = (),
        scores: ArrayLike | None = None,
        flags: ArrayLike | None = None,
    ) -> None:
        edges = np.asarray(xyxy, np.float64)
        edges = edges if edges.size else edges.reshape(0, 4)
        count = len(edges)
        fields = {
            "xyxy": (edges, (count, 4)),
            "labels": (np.asarray(labels, np.str_), (count,)),
            "scores": (np.ones(count) if scores is None else np.asarray(scores, np.float64), (count,)),
            "flags": (np.zeros((count, 3), bool) if flags is None else np.asarray(flags, bool), (count, 3)),
        }
        for name, (value, shape) in fields.items():
            if value.shape != shape:
                raise BoxhoundError(f"Boxes need {name} of shape {shape}, not {value.shape}.")
            object.__setattr__(self, name, value)
        if not np.isfinite(edges).all() or (edges[:, 2:] < edges[:, :2]).any():
            raise BoxhoundError("A box needs finite edges x1, y1, x2, y2, with x1 <= x2 and y1 <= y2.")

    @classmethod
    def from_rows(cls, rows: Iterable[Box]) -> Boxes:
        listed = list(rows)
        if not listed:
            return cls()
        return cls(*([row[part] for row in listed] for part in (slice(1, 5), 0, 5, slice(6, 9))))

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: Any) -> Boxes:
        rows = [rows] if isinstance(rows, int | np.integer) else rows
        return Boxes(self.xyxy[rows], self.labels[rows], self.scores[rows], self.flags[rows])

    def __iter__(self) -> Iterator[Box]:
        columns = (self.labels.tolist(), self.xyxy.tolist(), self.scores.tolist(), self.flags.tolist())
        for label, (x1, y1, x2, y2), score, flags in zip(*columns, strict=True):
            yield Box(label, x1, y1, x2, y2, score, *flags)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Boxes) and list(self) == list(other)

    @property
    def difficult(self) -> NDArray[np.bool_]:
        return self.flags[:, FLAGS.index("difficult")]

    def of(self, label: str) -> Boxes:
        return self[self.labels == label]

    def to_supervision(self, classes: Sequence[str]) -> Any:
        """As `supervision.Detections`, whose class ids are places in `classes`. That package must be installed."""
        import supervision

        ids = np.array([classes.index(name) for name in self.labels.tolist()], int)
        return supervision.Detections(self.xyxy.copy(), None, self.scores.copy(), ids, data={"class_name": self.labels})

    def scaled(self, x: float, y: float) -> Boxes:
        return Boxes(self.xyxy * [x, y, x, y], self.labels, self.scores, self.flags)

    def clipped(self, width: float, height: float) -> Boxes:
        """These boxes cut to an image, without those that have no area in it."""
        edges = self.xyxy.clip(0, [width, height, width, height])
        return Boxes(edges, self.labels, self.scores, self.flags)[area(edges) > 0]


def area(xyxy: Floats) -> Floats:
    return (xyxy[:, 2] - xyxy[:, 0]) * (xyxy[:, 3] - xyxy[:, 1])


def intersection(a: Floats, b: Floats) -> Floats:
    """The area that each of `a` shares with each of `b`: (len(a), len(b))."""
    width = np.minimum(a[:, None, 2], b[:, 2]) - np.maximum(a[:, None, 0], b[:, 0])
    height = np.minimum(a[:, None, 3], b[:, 3]) - np.maximum(a[:, None, 1], b[:, 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union of each of `a` with each of `b`."""
    shared = intersection(a, b)
    return shared / np.maximum(area(a)[:, None] + area(b) - shared, 1e-12)


def covered(a: Floats, b: Floats) -> Floats:
    """The share of each of `a` that lies inside each of `b`."""
    return intersection(a, b) / np.maximum(area(a)[:, None], 1e-12)


@dataclass(frozen=True)
class Labels:
    """What people have said about one image.

    A class in `answered` is labelled: with its boxes, or confirmed empty if it has none. Any other class is
    unlabelled, even if some of its boxes are known. A class also in `crowded` has more objects than were boxed.
    """

    boxes: Boxes = field(default_factory=Boxes)
    answered: frozenset[str] = frozenset()
    crowded: frozenset[str] = frozenset()

    def complete(self, name: str) -> bool:
        """Whether everything outside this class's boxes is known not to be of the class."""
        return name in self.answered and name not in self.crowded

    def only(self, names: Iterable[str]) -> Labels:
        kept = frozenset(names)
        return Labels(self.boxes[np.isin(self.boxes.labels, list(kept))], self.answered & kept, self.crowded & kept)
