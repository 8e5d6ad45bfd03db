"""What is renewed only now and then: each class's name, and the jumping windows.

Both come from the first few labelled images, so they depend on the labels alone and not on when training ran.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from boxhound.boxes import Floats, Labels, iou
from boxhound.detector.examples import RIGHT
from boxhound.detector.jumps import Jumps
from boxhound.detector.naming import Lexicon, Name, Seen, choose_name
from boxhound.detector.space import Space
from boxhound.detector.steps import first_few
from boxhound.detector.tiling import WHOLE, Grid
from boxhound.detector.windows import Array, Reader, Windows
from boxhound.parallel import parallel_map

_Sample = list[tuple[int, Grid, Labels]]
_Objects = list[tuple[int, Windows, Floats]]

_NAMING_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24)  # of images with the class, and as many again without
_JUMPING_COUNTS = (2, 4, 8, 16, 32, 64)
_ENOUGH_FOUND = 0.95  # of a class's objects, by the encoder's own windows


class Groundwork:
    def __init__(self, classes: Sequence[str], names: Array, lexicon: Lexicon, space: Space, read: Reader) -> None:
        self._classes, self._given, self._lexicon, self._space, self._read = classes, names, lexicon, space, read
        self._names: dict[int, tuple[_Sample, Name]] = {}
        self._jumps: tuple[_Sample, Jumps] = [], Jumps.none()

    def names(self, labelled: Mapping[int, Labels], grids: Mapping[int, Grid]) -> list[Name]:
        listed = [(image, grids.get(image, WHOLE), labels) for image, labels in labelled.items()]
        present = [set(labels.boxes.labels.tolist()) for labels in labelled.values()]
        samples = {}
        for column, name in enumerate(self._classes):
            holding = [each for each, names in zip(listed, present, strict=True) if name in names]
            empty = [each for each, names in zip(listed, present, strict=True) if name not in names]
            empty = [each for each in empty if each[2].complete(name)]
            samples[column] = [*first_few(holding, _NAMING_COUNTS), *first_few(empty, _NAMING_COUNTS)]
        kept = {column for column, (sample, name) in self._names.items() if name.final and sample == samples[column]}
        due = sorted(samples.keys() - kept)
        for column, chosen in zip(due, parallel_map(partial(self._name, samples), due), strict=True):
            self._names[column] = samples[column], chosen
        return [self._names[column][1] for column in samples]

    def jumps(self, labelled: Mapping[int, Labels], grids: Mapping[int, Grid]) -> Jumps:
        """The same object, for as long as they stay the same."""
        holding = [(image, grids.get(image, WHOLE), labels) for image, labels in labelled.items() if len(labels.boxes)]
        if (sample := list(first_few(holding, _JUMPING_COUNTS))) != self._jumps[0]:
            jumps, needy = self._jumps[1], self._needy(sample)
            if needy or len(jumps.words):
                jumps = Jumps.learn(self._space.cell_axes, self._space.cell_centre, needy)
            self._jumps = sample, jumps
        return self._jumps[1]

    def _needy(self, sample: _Sample) -> list[_Objects]:
        """The images and objects of each class that the encoder's own windows often miss."""
        windows, needy = {image: self._windows(image, grid) for image, grid, _ in sample}, []
        for name in self._classes:
            truths = ((image, labels.boxes.of(name)) for image, _, labels in sample)
            images: _Objects = [(image, windows[image], each.xyxy[~each.difficult]) for image, each in truths]
            images = [each for each in images if len(each[2])]
            found = [iou(boxes, each.boxes[0]).max(axis=1) >= RIGHT for _, each, boxes in images]
            if len(found) > 1 and np.concatenate(found).mean() < _ENOUGH_FOUND:
                needy.append(images)
        return needy

    def _name(self, samples: Mapping[int, _Sample], column: int) -> Name:
        name = self._classes[column]
        seen = [
            Seen(self._windows(image, grid), labels.boxes.of(name), labels.complete(name))
            for image, grid, labels in samples[column]
        ]
        return choose_name(self._given[column], seen, self._lexicon)

    def _windows(self, image: int, grid: Grid) -> Windows:
        return Windows(self._read([image], grid), grid)
