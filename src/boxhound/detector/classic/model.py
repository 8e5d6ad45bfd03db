"""A trained classic detector: for each class, its jumping windows and a linear score of their regions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boxhound.detector.classic.jumps import Jumps
from boxhound.detector.classic.layout import Layout
from boxhound.detector.classic.pooling import project
from boxhound.detector.classic.vocabulary import Codes, Vocabulary
from boxhound.detector.model import Calibration, Model
from boxhound.detector.windows import Array

_SHARPNESS = 5.0  # logits for each unit of the SVM's margin


class Scene(NamedTuple):
    """An image, which is coded once a vocabulary is known."""

    codes: Callable[[Vocabulary, bool], Codes]  # mirrored or not
    known_as: int = -1  # its id, if it is one that the detector trained on


@dataclass(frozen=True)
class Finder:
    """The detector for one class."""

    layout: Layout
    jumps: Jumps
    weights: Array  # (regions, words)
    bias: float

    @classmethod
    def blind(cls) -> Finder:
        """Before the class's first box."""
        nothing = np.zeros(0, np.float32)
        return cls(Layout(nothing, False), Jumps.none(), nothing, 0.0)

    def logits(self, codes: Codes, windows: Array) -> Array:
        return _SHARPNESS * (project(codes, self.layout, windows, self.weights)[0] + self.bias)


@dataclass(frozen=True)
class ClassicModel(Model):
    vocabulary: Vocabulary
    finders: tuple[Finder, ...]

    @classmethod
    def blind(cls, classes: tuple[str, ...]) -> ClassicModel:
        return cls(classes, Calibration.plain(len(classes)), Vocabulary.none(), (Finder.blind(),) * len(classes))

    def candidates(self, image: Scene) -> tuple[Array, Array]:
        found = self._scored(image)
        count = max(1, *(len(logits) for _, logits in found))
        boxes, logits = np.zeros((len(found), count, 4), np.float32), np.full((len(found), count), -np.inf, np.float32)
        for column, (windows, values) in enumerate(found):
            boxes[column, : len(values)], logits[column, : len(values)] = windows, values
        return boxes, logits

    def survey(self, image: Scene, only: NDArray[np.intp] | None = None) -> tuple[Array, Array]:
        """Every class's windows in a row, or `only` some: (windows, 4); and their logits (windows, classes)."""
        found = self._scored(image, only)
        columns = np.repeat(np.arange(len(found)), [len(logits) for _, logits in found])
        boxes = np.vstack([*(windows for windows, _ in found), np.zeros((1, 4), np.float32)])  # never none at all
        logits = np.full((len(boxes), len(found)), -np.inf, np.float32)
        logits[np.arange(len(columns)), columns] = np.concatenate([values for _, values in found])
        return boxes, logits

    def _scored(self, image: Scene, only: NDArray[np.intp] | None = None) -> list[tuple[Array, Array]]:
        found: list[tuple[Array, Array]] = [(np.zeros((0, 4), np.float32), np.zeros(0, np.float32))] * len(self.finders)
        if trained := [(column, each) for column, each in enumerate(self.finders) if len(each.weights)]:
            codes, first = image.codes(self.vocabulary, False), 0
            for column, finder in trained:
                windows = finder.jumps.windows(codes, image.known_as)
                rows, first = first + np.arange(len(windows)), first + len(windows)
                if len(windows := windows if only is None else windows[np.isin(rows, only)]):
                    found[column] = np.divide(windows, codes.extent, dtype=np.float32), finder.logits(codes, windows)
        return found
