"""A trained detector, as plain arrays: it scores windows, moves them, and keeps the best."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from boxhound.boxes import Boxes
from boxhound.detector.suppression import suppress
from boxhound.detector.windows import REGIONS, TRAITS, Array, Windows, region_sums, traits

DEFAULT_MIN_SCORE = 0.25

# OWL-ViT is shy: this brings its logits near to the scale that training gives.
NAME_OFFSET = 1.0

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
        both = windows.embeddings @ np.hstack([self.embedding, names])
        cells = np.add(windows.cells @ self.cell, self.cell_bias, order="C")
        values = region_sums(cells.reshape(*cells.shape[:2], len(REGIONS), count), windows.boxes)
        values += both[:, :, :count] + traits(windows) @ self.trait
        return values, (both[:, :, count:] + windows.shift[:, :, None]) * windows.scale[:, :, None] + NAME_OFFSET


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
class Model:
    classes: tuple[str, ...]
    scorer: Scorer
    mover: Linear  # four values for each class: how far each edge moves, in window sizes

    @classmethod
    def from_names(cls, classes: tuple[str, ...], names: Array, cell_width: int) -> Model:
        """The detector before any answer. `names` is (classes, embedding width)."""

        def nothing(k: int) -> Linear:
            shapes = (names.shape[1], k), (cell_width, len(REGIONS) * k), len(REGIONS) * k, (TRAITS, k)
            return Linear(*(np.zeros(shape, np.float32) for shape in shapes))

        count = len(classes)
        return cls(classes, Scorer(names.T, np.ones(count, np.float32), nothing(count)), nothing(4 * count))

    def candidates(self, windows: Windows) -> tuple[Array, Array]:
        """One image's moved boxes (classes, windows, 4) and their logits (classes, windows)."""
        boxes = windows.boxes[0]
        moves = self.mover(windows, self.scorer.names[:, :0])[0][0].reshape(len(boxes), -1, 4)
        moved = boxes + moves.swapaxes(0, 1).clip(-0.45, 0.45) * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
        return np.ascontiguousarray(moved.clip(0, 1)), np.ascontiguousarray(self.scorer(windows)[0].T)

    def detect(self, windows: Windows, min_score: float = DEFAULT_MIN_SCORE) -> Boxes:
        """One image's objects, best first."""
        edges, labels, scores = [], [], []
        for name, boxes, logits in zip(self.classes, *self.candidates(windows), strict=True):
            least = min(_LEAST_LOGIT, float(np.sort(logits)[-_ALWAYS_WEIGHED:][0]))
            rows, kept = suppress(boxes, logits, least)
            wanted = kept >= min_score
            edges.append(boxes[rows[wanted]])
            scores.append(kept[wanted])
            labels += [name] * int(wanted.sum())
        found = Boxes(np.concatenate(edges), labels, np.concatenate(scores))
        return found[np.argsort(-found.scores, kind="stable")]

    def to_arrays(self) -> dict[str, np.ndarray]:
        parts = {"learned": self.scorer.learned, "mover": self.mover}
        weights = {f"{part}.{key}": value for part, linear in parts.items() for key, value in vars(linear).items()}
        return {"classes": np.array(self.classes), "names": self.scorer.names, "trust": self.scorer.trust, **weights}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Model:
        def linear(part: str) -> Linear:
            return Linear(**{key: arrays[f"{part}.{key}"] for key in Linear.__dataclass_fields__})

        scorer = Scorer(arrays["names"], arrays["trust"], linear("learned"))
        return cls(tuple(arrays["classes"].tolist()), scorer, linear("mover"))
