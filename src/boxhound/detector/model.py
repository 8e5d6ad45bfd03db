"""A trained detector of any kind, as plain arrays. It keeps the best of its candidates, and gives them chances."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Self, get_args, get_origin, get_type_hints

import numpy as np

from boxhound.boxes import Boxes
from boxhound.detector.suppression import merge
from boxhound.detector.windows import Array

DEFAULT_MIN_SCORE = 0.3

View = Any  # one image, as the model's own kind of features gives it

ALWAYS_WEIGHED = 150  # windows for each image and class, however low they score
LEAST_LOGIT = -4.5


@dataclass(frozen=True)
class Calibration:
    """For each class: what turns a box's score into the chance that it is right, and the least that is reported."""

    slopes: Array
    offsets: Array
    least: Array
    recalls: Array  # to be expected from there on, or NaN
    precisions: Array

    @classmethod
    def plain(cls, classes: int) -> Calibration:
        return cls(*(np.full(classes, value, np.float32) for value in (1, 0, DEFAULT_MIN_SCORE, np.nan, np.nan)))

    def chances(self, scores: Array, column: int) -> Array:
        odds = scores.astype(np.float64) / np.maximum(1 - scores, 1e-7)
        odds = odds ** self.slopes[column] * np.exp(self.offsets[column])
        return odds / (1 + odds)


@dataclass(frozen=True)
class Model(ABC):
    classes: tuple[str, ...]
    calibration: Calibration
    tile_side: int = field(default=0, kw_only=True)  # in pixels, if large images are to be tiled

    @abstractmethod
    def candidates(self, image: View) -> tuple[Array, Array]:
        """Boxes (classes, windows, 4) as shares of the image, and their logits (classes, windows)."""

    def detect(self, image: View, min_score: float | None = None) -> Boxes:
        """One image's objects, best first. Without `min_score`, each class has its own."""
        edges, labels, scores = [], [], []
        for column, (name, boxes, logits) in enumerate(zip(self.classes, *self.candidates(image), strict=True)):
            merged, kept = merge(boxes, logits, min(LEAST_LOGIT, float(np.sort(logits)[-ALWAYS_WEIGHED:][0])))
            chances = self.calibration.chances(kept, column)
            wanted = chances >= (self.calibration.least[column] if min_score is None else min_score)
            edges.append(merged[wanted])
            scores.append(chances[wanted])
            labels += [name] * int(wanted.sum())
        found = Boxes(np.concatenate(edges), labels, np.concatenate(scores))
        return found[np.argsort(-found.scores, kind="stable")]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return _flattened(self, "")

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        return _assembled(cls, "", arrays)


def _flattened(part: Any, path: str) -> dict[str, np.ndarray]:
    if isinstance(part, tuple):
        inner = dict(enumerate(part))
    elif is_dataclass(part):
        inner = {each.name: getattr(part, each.name) for each in fields(part)}  # type: ignore[misc]
    else:
        return {path[1:]: np.asarray(part)}
    return {key: value for name, each in inner.items() for key, value in _flattened(each, f"{path}.{name}").items()}


def _assembled(kind: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    if get_origin(kind) is tuple:  # it has an item for each class
        count = sum(key.startswith("classes.") for key in arrays)
        return tuple(_assembled(get_args(kind)[0], f"{path}.{at}", arrays) for at in range(count))
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: _assembled(each, f"{path}.{name}", arrays) for name, each in get_type_hints(kind).items()})
    return arrays[path[1:]].item() if kind in (bool, int, float, str) else arrays[path[1:]]
