"""Train one class's classic detector: its windows and parts now and then, and its SVM after every change."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from boxhound.boxes import Floats, Labels, iou
from boxhound.detector.classic import pooling, svm
from boxhound.detector.classic.jumps import Jumps, Sightings
from boxhound.detector.classic.layout import PART_GRID, Layout
from boxhound.detector.classic.model import Finder
from boxhound.detector.classic.vocabulary import Codes
from boxhound.detector.suppression import suppress
from boxhound.detector.windows import Array
from boxhound.parallel import Progress, parallel_map

NEGATIVES = 10  # from an image at a time
WRONG = 0.2  # a negative's IoU with every object is under this

_GROWTH = 1.5  # of the images with the class, at which its windows and parts are learned again
_FIRST_ROUND, _ROUND = 8, 100  # images
_MOST_OBJECTS = 1000
_MOST_EMPTY = 600  # images without the class; and as many with it
_ENOUGH_NEGATIVES, _MOST_NEGATIVES = 2000, 6000

# A few images give too few negatives at one go, so they are mined again while this share passes for objects.
_MOST_PASSES, _SETTLED = 4, 0.15


@dataclass(eq=False)
class _Example:
    image: int
    mirrored: bool
    box: Floats  # in grid steps
    sign: int
    dual: float = 0.0
    row: pooling.Row | None = None  # some 100 KB, so it is kept only while this class trains


class Teacher:
    """`layout` is a fixed one, or None to learn parts. `read` gives an image's codes, mirrored or not."""

    def __init__(self, name: str, layout: Layout | None, words: int, read: Callable[[int, bool], Codes]) -> None:
        self.finder = Finder.blind()
        self.renewals = 0  # of the windows
        self._name, self._layout, self._words, self._read = name, layout, words, read
        self._labels: dict[int, Labels] = {}
        self._basis: dict[int, Labels] = {}  # that the windows and parts are from
        self._examples: list[_Example] = []

    def fit(self, labelled: Mapping[int, Labels], progress: Progress) -> None:
        labels = {image: given.only([self._name]) for image, given in labelled.items()}
        holding = {image: given for image, given in labels.items() if not given.boxes.difficult.all()}
        before, self._labels = self._labels, labels
        if before == labels or not (holding or self._basis):
            return
        if len(holding) >= _GROWTH * len(self._basis) or any(holding.get(i) != old for i, old in self._basis.items()):
            before, self._basis, self._examples = {}, holding, []
            self.finder, self.renewals = self._outline() if holding else Finder.blind(), self.renewals + 1
        if not holding:
            return
        new = [image for image in _shuffled(labels) if before.get(image) != labels[image]]
        self._examples = [each for each in self._examples if before[each.image] == labels.get(each.image)]
        self._add_objects([image for image in new if image in holding])
        usable = [image for image in new if labels[image].complete(self._name)]
        some = {
            image for kind in (True, False) for image in [i for i in usable if (i in holding) == kind][:_MOST_EMPTY]
        }
        for _ in range(1 if before else _MOST_PASSES):
            errors = self._mine_in_rounds([image for image in usable if image in some], progress)
            if errors < _SETTLED or sum(each.sign < 0 for each in self._examples) >= _ENOUGH_NEGATIVES:
                break
        self._forget_rows()

    def without(self, images: Collection[int]) -> Finder:
        rest = [replace(each) for each in self._examples if each.image not in images]
        return self._solved(rest) if any(each.sign > 0 for each in rest) else Finder.blind()

    def _outline(self) -> Finder:
        """Windows and parts, with no weights yet."""

        def count(image: int) -> np.ndarray:
            sides = (False, True) if image in self._basis else (False,)
            words = np.concatenate([self._read(image, side).nearest["word"] for side in sides])
            return np.bincount(words, minlength=self._words)

        images = self._within_limit(_shuffled(self._basis), 0)
        empty = [image for image in _shuffled(self._labels) if image not in self._basis][:_MOST_EMPTY]
        occurrences = sum(parallel_map(count, images + empty), np.zeros(self._words, np.intp))
        seen = Sightings.of((image, *self._objects(image, side)) for image in images for side in (False, True))
        layout = self._layout or Layout.with_parts(seen.energy(PART_GRID, occurrences))
        return replace(Finder.blind(), layout=layout, jumps=Jumps.learn(seen, occurrences))

    def _within_limit(self, images: list[int], have: int) -> list[int]:
        counts = np.cumsum([have, *(len(self._labels[image].boxes) for image in images)])
        return images[: np.searchsorted(counts, _MOST_OBJECTS)]

    def _objects(self, image: int, mirrored: bool) -> tuple[Codes, Floats]:
        codes, boxes = self._read(image, mirrored), self._labels[image].boxes
        edges = boxes.xyxy[~boxes.difficult][:_MOST_OBJECTS]
        return codes, (edges[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0] if mirrored else edges) * codes.extent

    def _add_objects(self, images: list[int]) -> None:
        for image in self._within_limit(images, sum(each.sign > 0 for each in self._examples) // 2):
            for side in (False, True):
                self._examples += [_Example(image, side, box, 1) for box in self._objects(image, side)[1]]

    def _mine_in_rounds(self, images: list[int], progress: Progress) -> float:
        """Add the negatives that the model so far scores highest. Returns the last round's share of false alarms."""
        done, size = 0, _ROUND if len(self.finder.weights) else _FIRST_ROUND
        while True:
            mined = [each for found in parallel_map(self._mine, images[done : done + size]) for each in found]
            self._examples += [example for example, _ in mined]
            self.finder = self._solved(self._examples)
            negatives = sorted((each for each in self._examples if each.sign < 0), key=lambda each: -each.dual)
            self._examples = [each for each in self._examples if each.sign > 0] + negatives[:_MOST_NEGATIVES]
            done, size = min(done + size, len(images)), min(2 * size, _ROUND)
            progress(f"Training {self._name}", done, len(images))
            if done == len(images):
                return sum(logit > 0 for _, logit in mined) / max(1, len(mined))

    def _mine(self, image: int) -> list[tuple[_Example, float]]:
        codes = self._read(image, False)
        windows = self.finder.jumps.windows(codes, image)
        if not len(windows):  # the only image with the class
            windows = self.finder.jumps.windows(codes)
        windows = windows[(iou(windows, self._labels[image].boxes.xyxy * codes.extent) < WRONG).all(axis=1)]
        if not len(windows):
            return []
        if len(self.finder.weights):
            logits = self.finder.logits(codes, windows)
        else:
            logits = np.random.default_rng(image).standard_normal(len(windows), np.float32)
        return [
            (_Example(image, False, windows[at].copy(), -1), float(logits[at]))
            for at in _best_distinct(windows, logits)
        ]

    def _solved(self, examples: list[_Example]) -> Finder:
        lacking: dict[tuple[int, bool], list[_Example]] = {}
        for each in examples:
            if each.row is None:
                lacking.setdefault((each.image, each.mirrored), []).append(each)
        list(parallel_map(partial(self._pool, self.finder.layout), lacking.values()))
        signs, duals = np.array([(each.sign, each.dual) for each in examples]).T.copy()
        weights, bias = svm.solve([each.row for each in examples if each.row], signs, duals, self._words)
        for each, dual in zip(examples, duals.tolist(), strict=True):
            each.dual = dual
        return replace(self.finder, weights=weights, bias=bias)

    def _pool(self, layout: Layout, examples: Sequence[_Example]) -> None:
        codes = self._read(examples[0].image, examples[0].mirrored)
        for each, row in zip(examples, pooling.rows(codes, layout, np.array([e.box for e in examples])), strict=True):
            each.row = row

    def _forget_rows(self) -> None:
        for each in self._examples:
            each.row = None


def _shuffled(images: Collection[int]) -> list[int]:
    return np.random.default_rng(0).permutation(sorted(images)).tolist()


def _best_distinct(windows: Array, logits: Array) -> np.ndarray:
    return suppress(windows, logits, float(np.sort(logits)[-30 * NEGATIVES :][0]))[0][:NEGATIVES]
