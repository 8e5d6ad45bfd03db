"""Merge boxes by the reliability of the people who drew them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from boxhound.boxes import Boxes
from boxhound.crowd.answers import Answer, Ints, Table, starts, total
from boxhound.crowd.clustering import cluster
from boxhound.crowd.existence import infer_existence
from boxhound.crowd.fusion import fuse
from boxhound.crowd.votes import infer_labels


@dataclass(frozen=True)
class Reliability:
    miss_rate: float
    false_alarms: float  # in an image
    edge_error: float  # as a share of the box's side
    answers: int  # that could be compared with another, or with the truth


@dataclass(frozen=True)
class Merged:
    boxes: dict[Hashable, Boxes]  # by image; a score is the chance that the object is real
    answers: dict[Hashable, int]  # how many each image's boxes rest on
    doubt: dict[Hashable, float] = field(default_factory=dict)  # mistakes expected, over the root of the objects
    workers: dict[Hashable, Reliability] = field(default_factory=dict)


def merge_boxes(
    answers: Sequence[Answer | tuple[Hashable, Hashable, Boxes]], truth: Mapping[Hashable, Boxes] | None = None
) -> Merged:
    """`truth` has the images whose boxes are known. They tell most about the workers."""
    if not answers:
        return Merged({}, {})
    table = Table.of([Answer(*each) for each in answers], truth or {})
    images, member = len(table.images), cluster(table)
    image = np.zeros(member.max(initial=-1) + 1, np.intp)
    image[member] = table.image[table.answer]
    existence = infer_existence(table, member, image)
    real = existence.real
    fusion = fuse(table, member, real)
    label, mislabelled = _labels(table, member)
    flags = total(member, table.flags, len(image)) > np.bincount(member)[:, None] / 2

    kept = real * (1 - fusion.astray) >= 0.5
    names = np.array(table.names, np.str_)
    found = Boxes(fusion.xyxy[kept], names[label[kept]], real[kept], flags[kept])
    boxes = [found[first:last] for first, last in pairwise(starts(image[kept], images).tolist())]
    mistakes = np.minimum(real, 1 - real) + real * (fusion.astray + mislabelled)
    doubt = (total(image, mistakes, images) + existence.unseen) / np.sqrt(np.maximum(total(image, real, images), 1))
    rates = zip(
        existence.miss_rate.tolist(),
        existence.false_alarms.tolist(),
        fusion.error.tolist(),
        existence.compared.astype(int).tolist(),
        strict=True,
    )
    return Merged(
        dict(zip(table.images, boxes, strict=True)),
        dict(zip(table.images, np.bincount(table.image[table.worker >= 0]).tolist(), strict=True)),
        dict(zip(table.images, doubt.tolist(), strict=True)),
        {worker: Reliability(*each) for worker, each in zip(table.workers, rates, strict=True) if each[-1]},
    )


def _labels(table: Table, member: Ints) -> tuple[Ints, np.ndarray]:
    """Each box is also a vote on what its object is. Gives each cluster's label, and the chance that it is wrong."""
    if len(table.names) < 2:
        none = np.zeros(member.max(initial=-1) + 1, np.intp)
        return none, none
    worker = table.worker[table.answer]
    known = dict(zip(member[worker < 0].tolist(), table.label[worker < 0].tolist(), strict=True))
    chances = infer_labels(member, worker + 1, table.label, len(table.names), known)[0]
    # The commonest class must not win an object that nobody called by its name.
    given = np.zeros(chances.shape, bool)
    given[member, table.label] = True
    chances = chances * given + 1e-300 * given
    return chances.argmax(axis=1), 1 - chances.max(axis=1) / chances.sum(axis=1)
