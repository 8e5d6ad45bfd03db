"""Train a classic detector for every class, and reduce its vectors for hashing."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from boxhound.boxes import Labels
from boxhound.detector.classic.layout import Layout
from boxhound.detector.classic.model import ClassicModel, Finder, Scene
from boxhound.detector.classic.pooling import project
from boxhound.detector.classic.teaching import Teacher
from boxhound.detector.classic.vocabulary import Vocabulary
from boxhound.detector.model import Calibration
from boxhound.detector.tiling import Grid
from boxhound.detector.windows import Array
from boxhound.parallel import Progress, single_threaded_blas

_REDUCED = 256


class ClassicLearner:
    """`layout` is a fixed one, or None to learn each class's parts."""

    provisional = False

    def __init__(
        self,
        classes: Sequence[str],
        vocabulary: Vocabulary,
        layout: Layout | None,
        read: Callable[[int], Scene],
        progress: Progress,
    ) -> None:
        self.changes = 0
        self._classes, self._vocabulary, self._read, self._progress = tuple(classes), vocabulary, read, progress
        self._labelled: dict[int, Labels] = {}
        self._teachers = [
            Teacher(name, layout, len(vocabulary), lambda image, side: read(image).codes(vocabulary, side))
            for name in classes
        ]

    def fit(self, labelled: Mapping[int, Labels], grids: Mapping[int, Grid]) -> ClassicModel:
        before, self._labelled = self._labelled, dict(labelled)
        self.changes += sum(before.get(image) != labelled.get(image) for image in before.keys() | labelled.keys())
        with single_threaded_blas():
            for teacher in self._teachers:
                teacher.fit(labelled, self._progress)
        return self._model([teacher.finder for teacher in self._teachers])

    def without(self, images: Collection[int]) -> ClassicModel:
        return self._model([teacher.without(set(images)) for teacher in self._teachers])

    def view(self, image: int) -> Scene:
        return self._read(image)._replace(known_as=image)

    def edition(self) -> object:
        return [teacher.renewals for teacher in self._teachers]

    def vectors(self, image: Scene) -> Array:
        """A count sketch: each word of each region is added to one sum, or taken from it."""
        codes, found = image.codes(self._vocabulary, False), [np.zeros((0, _REDUCED + 1), np.float32)]
        for finder in (teacher.finder for teacher in self._teachers):
            if len(finder.weights) and len(windows := finder.jumps.windows(codes)):
                sums = project(codes, finder.layout, windows, *_sketch(finder.weights.shape), _REDUCED)
                found.append(np.c_[sums.T, np.ones(len(windows), np.float32)])
        return np.concatenate(found)

    def normals(self) -> Array:
        def reduced(finder: Finder) -> Array:
            signs, sums = _sketch(finder.weights.shape)
            return np.r_[np.bincount(sums.ravel(), (signs * finder.weights).ravel(), _REDUCED), finder.bias]

        return np.array([reduced(teacher.finder) for teacher in self._teachers], np.float32)

    def _model(self, finders: Sequence[Finder]) -> ClassicModel:
        return ClassicModel(self._classes, Calibration.plain(len(finders)), self._vocabulary, tuple(finders))


@cache
def _sketch(shape: tuple[int, ...]) -> tuple[Array, NDArray[np.uint8]]:
    rng = np.random.default_rng(0)
    return rng.choice(np.array([-1, 1], np.float32), shape), rng.integers(_REDUCED, size=shape, dtype=np.uint8)
