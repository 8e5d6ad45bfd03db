"""People's boxes, one answer at a time and as flat arrays."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from boxhound.boxes import Boxes, Floats, area

Ints = NDArray[np.intp]
Key = TypeVar("Key", bound=Hashable)


class Answer(NamedTuple):
    """All the objects that one person saw in one image. No boxes means "none here"."""

    image: Hashable
    worker: Hashable
    boxes: Boxes
    partial: bool = False  # they said that there were too many to box


class Numbering(dict[Key, int], Generic[Key]):
    """Gives each key the next number when it is first looked up."""

    def __missing__(self, key: Key) -> int:
        return self.setdefault(key, len(self))

    def of(self, keys: Iterable[Key]) -> Ints:
        return np.fromiter(map(self.__getitem__, keys), np.intp)


@dataclass(frozen=True)
class Table:
    """Answers sorted by image, and their boxes in the same order. Known truth is an answer by worker -1."""

    images: list[Hashable]
    workers: list[Hashable]
    names: list[str]
    image: Ints  # of each answer, as are the next two
    worker: Ints
    partial: NDArray[np.bool_]
    answer: Ints  # of each box, as are the next three
    xyxy: Floats
    label: Ints
    flags: NDArray[np.bool_]

    @classmethod
    def of(cls, answers: Sequence[Answer], truth: Mapping[Hashable, Boxes]) -> "Table":
        """A worker's last answer about an image stands."""
        images, workers = Numbering[Hashable](), Numbering[Hashable]()
        latest = {(images[each.image], workers[each.worker]): each for each in answers}
        latest |= {(images[image], -1): Answer(image, None, truth[image]) for image in images if image in truth}
        keys = sorted(latest)
        boxes = [Boxes(), *(latest[key].boxes for key in keys)]
        xyxy = np.concatenate([each.xyxy for each in boxes])
        drawn = area(xyxy) > 0  # and not a stray click
        image, worker = np.array(keys, np.intp).reshape(-1, 2).T
        names, label = np.unique(np.concatenate([each.labels for each in boxes])[drawn], return_inverse=True)
        return cls(
            list(images),
            list(workers),
            names.tolist(),
            image,
            worker,
            np.array([latest[key].partial for key in keys], bool),
            np.repeat(np.arange(len(keys)), [len(each) for each in boxes[1:]])[drawn],
            xyxy[drawn],
            label,
            np.concatenate([each.flags for each in boxes])[drawn],
        )


def starts(owners: Ints, count: int) -> Ints:
    """Where each owner's run begins in a sorted array, and where the last ends."""
    return np.searchsorted(owners, np.arange(count + 1))


def total(groups: Ints, values: NDArray[np.generic], count: int) -> Floats:
    """The sum of `values` in each group, column by column."""
    if values.ndim == 1:
        return np.bincount(groups, values.astype(float, copy=False), count).astype(float, copy=False)
    return np.stack([total(groups, column, count) for column in values.T], axis=1)
