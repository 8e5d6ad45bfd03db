"""The detector on pretrained features: linear functions that score windows and move them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from boxhound.detector.jumps import Jumps
from boxhound.detector.model import Calibration, Model
from boxhound.detector.windows import REGIONS, TRAITS, Array, Windows, region_sums

MOST_MOVE = 0.45  # of an edge, in window sizes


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
        cells = windows.encoded.cells @ self.cell
        cells += self.cell_bias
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
class PretrainedModel(Model):
    scorer: Scorer
    mover: Linear  # four values for each class: how far each edge moves, in window sizes
    jumps: Jumps

    @classmethod
    def from_names(cls, classes: tuple[str, ...], names: Array, cell_width: int) -> PretrainedModel:
        """The detector before any answer. `names` is (classes, embedding width)."""

        def nothing(k: int) -> Linear:
            shapes = (names.shape[1], k), (cell_width, len(REGIONS) * k), len(REGIONS) * k, (TRAITS, k)
            return Linear(*(np.zeros(shape, np.float32) for shape in shapes))

        count = len(classes)
        scorer = Scorer(names.T, np.ones(count, np.float32), nothing(count))
        return cls(classes, Calibration.plain(count), scorer, nothing(4 * count), Jumps.none())

    def candidates(self, image: Windows) -> tuple[Array, Array]:
        windows = image if image.jumps is not None else self.jumps.added_to(image)
        boxes = windows.boxes[0]
        moves = self.mover(windows, self.scorer.names[:, :0])[0][0].reshape(len(boxes), -1, 4)
        moved = boxes + moves.swapaxes(0, 1).clip(-MOST_MOVE, MOST_MOVE) * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
        return np.ascontiguousarray(moved.clip(0, 1)), np.ascontiguousarray(self.scorer(windows)[0].T)
