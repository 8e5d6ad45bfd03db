"""A trained detector, as plain arrays: it scores windows, moves them, and keeps the best."""

from __future__ import annotations

from dataclasses import dataclass, fields, is_dataclass
from typing import Any, get_type_hints

import numpy as np

from boxhound.boxes import Boxes
from boxhound.detector.jumps import Jumps
from boxhound.detector.suppression import merge
from boxhound.detector.windows import REGIONS, TRAITS, Array, Windows, region_sums

DEFAULT_MIN_SCORE = 0.3
MOST_MOVE = 0.45  # of an edge, in window sizes

_ALWAYS_WEIGHED = 150  # windows for each image and class, however low they score
_LEAST_LOGIT = -4.5


@dataclass(frozen=True)
class Linear:
    """k linear functions of a window. Pooling is linear too, so they are applied to cells first and pooled after."""

    embedding: Array  # (embedding width, k)
    cell: Array  # (cell width, regions * k)
    cell_bias: Array  # (regions * k)
    trait: Array  # (traits, k)

    def __call__(self, windows: Windows, names: Array) -> tuple[Array, Array]:
        """The values (images, windows, k), and from the same pass each name's logit (images, windows, names)."""
        count = self.trait.shape[1]
        both = windows.encoded.embeddings @ np.hstack([self.embedding, names])
        cells = np.add(windows.encoded.cells @ self.cell, self.cell_bias, order="C")
        values = region_sums(cells.reshape(*cells.shape[:2], len(REGIONS), count), windows.local)
        values += windows.own(both[:, :, :count])
        return windows.by_image(values) + windows.traits() @ self.trait, windows.name_logits(both[:, :, count:])


@dataclass(frozen=True)
class Scorer:
    """A window's logit for each class: the name's logit, as far as it is trusted, plus what was learned."""

    names: Array  # (embedding width, classes)
    trust: Array  # (classes)
    learned: Linear

    def __call__(self, windows: Windows) -> Array:
        """(images, windows, classes)"""
        return self.with_names(windows)[0]

    def with_names(self, windows: Windows) -> tuple[Array, Array]:
        values, name_logits = self.learned(windows, self.names)
        return values + self.trust * name_logits, name_logits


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
class Model:
    classes: tuple[str, ...]
    scorer: Scorer
    mover: Linear  # four values for each class: how far each edge moves, in window sizes
    jumps: Jumps
    calibration: Calibration
    tile_side: int = 0  # in pixels, if large images are to be tiled

    @classmethod
    def from_names(cls, classes: tuple[str, ...], names: Array, cell_width: int) -> Model:
        """The detector before any answer. `names` is (classes, embedding width)."""

        def nothing(k: int) -> Linear:
            shapes = (names.shape[1], k), (cell_width, len(REGIONS) * k), len(REGIONS) * k, (TRAITS, k)
            return Linear(*(np.zeros(shape, np.float32) for shape in shapes))

        count = len(classes)
        scorer = Scorer(names.T, np.ones(count, np.float32), nothing(count))
        return cls(classes, scorer, nothing(4 * count), Jumps.none(), Calibration.plain(count))

    def candidates(self, image: Windows) -> tuple[Array, Array]:
        """One image's moved boxes (classes, windows, 4) and their logits (classes, windows)."""
        windows = image if image.jumps is not None else self.jumps.added_to(image)
        boxes = windows.boxes[0]
        moves = self.mover(windows, self.scorer.names[:, :0])[0][0].reshape(len(boxes), -1, 4)
        moved = boxes + moves.swapaxes(0, 1).clip(-MOST_MOVE, MOST_MOVE) * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
        return np.ascontiguousarray(moved.clip(0, 1)), np.ascontiguousarray(self.scorer(windows)[0].T)

    def detect(self, image: Windows, min_score: float | None = None) -> Boxes:
        """One image's objects, best first. Without `min_score`, each class has its own."""
        edges, labels, scores = [], [], []
        for column, (name, boxes, logits) in enumerate(zip(self.classes, *self.candidates(image), strict=True)):
            merged, kept = merge(boxes, logits, min(_LEAST_LOGIT, float(np.sort(logits)[-_ALWAYS_WEIGHED:][0])))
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
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Model:
        plain = {"classes": tuple(arrays["classes"].tolist()), "tile_side": int(arrays["tile_side"])}
        return _assembled(cls, "", arrays | plain)


def _flattened(part: Any, path: str) -> dict[str, np.ndarray]:
    if not is_dataclass(part):
        return {path[1:]: np.asarray(part)}
    inner = (_flattened(getattr(part, each.name), f"{path}.{each.name}") for each in fields(part))
    return {key: value for arrays in inner for key, value in arrays.items()}


def _assembled(kind: Any, path: str, arrays: dict[str, Any]) -> Any:
    if not isinstance(kind, type) or not is_dataclass(kind):
        return arrays[path[1:]]
    return kind(**{name: _assembled(inner, f"{path}.{name}", arrays) for name, inner in get_type_hints(kind).items()})
