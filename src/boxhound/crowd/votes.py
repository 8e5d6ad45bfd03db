"""Merge votes: Dawid and Skene's model, with each worker's confusions drawn towards their overall accuracy."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from boxhound.boxes import Floats
from boxhound.crowd.answers import Ints, Numbering, total
from boxhound.errors import BoxhoundError

MAX_CELLS = 100_000_000  # images, or pairs of a worker and a label that they used, times labels

_ROUNDS = 100
_SETTLED = 1e-4  # mean change of a chance
_ACCURACY, _ACCURACY_VOTES = 0.8, 4
_CONFUSION_VOTES = 2


@dataclass(frozen=True)
class Votes:
    images: list[Hashable]
    names: list[str]
    chances: Floats  # (images, names)
    counts: Ints  # of each image's votes
    accuracy: dict[Hashable, float]  # by worker

    @cached_property
    def labels(self) -> dict[Hashable, str]:
        best = self.chances.argmax(axis=1).tolist() if self.images else []
        return dict(zip(self.images, map(self.names.__getitem__, best), strict=True))

    @property
    def doubt(self) -> Floats:
        """The chance that each image's label is wrong."""
        return 1 - self.chances.max(axis=1, initial=0)


def merge_votes(
    images: Iterable[Hashable],
    workers: Iterable[Hashable],
    labels: Iterable[str],
    truth: Mapping[Hashable, str] | None = None,
    names: Iterable[str] = (),
) -> Votes:
    """The three run in parallel, one entry to a vote. `names` are labels that exist even if nobody gave them."""
    by_image, by_worker, by_name = Numbering[Hashable](), Numbering[Hashable](), Numbering[str]()
    by_name.of(names)
    image, worker, label = by_image.of(images), by_worker.of(workers), by_name.of(labels)
    if not len(image) == len(worker) == len(label):
        raise BoxhoundError("There must be as many images, workers and labels as there are votes.")
    known = {by_image[each]: by_name[name] for each, name in (truth or {}).items() if each in by_image}
    # A worker's last vote on an image stands.
    last = len(image) - 1 - np.unique((image * len(by_worker) + worker)[::-1], return_index=True)[1]
    image, worker, label = image[last], worker[last], label[last]
    chances, accuracy = infer_labels(image, worker, label, len(by_name), known)
    by_id = dict(zip(by_worker, accuracy.tolist(), strict=True))
    return Votes(list(by_image), list(by_name), chances, np.bincount(image), by_id)


def infer_labels(item: Ints, worker: Ints, label: Ints, kinds: int, known: Mapping[int, int]) -> tuple[Floats, Floats]:
    """Each item's chance of each label, and each worker's accuracy."""
    if not len(item):
        return np.zeros((0, kinds)), np.zeros(0)
    items, workers = int(item.max()) + 1, int(worker.max()) + 1
    used, column = np.unique(worker * kinds + label, return_inverse=True)
    if max(items, len(used)) * kinds > MAX_CELLS:
        raise BoxhoundError(f"There are {kinds:,} different labels, too many for this many votes. Check that column.")
    voter, said = np.divmod(used, kinds)
    votes = csr_array((np.ones(len(item)), (item, column)), (items, len(used)))
    back = votes.T.tocsr()
    of_worker = csr_array((np.ones(len(used)), (voter, np.arange(len(used)))), (workers, len(used)))
    is_right, cast = said[:, None] == np.arange(kinds), np.bincount(worker, minlength=workers)
    clamped = np.array(list(known), np.intp), np.array(list(known.values()), np.intp)

    def normalised(chances: Floats) -> Floats:
        chances[clamped[0]], chances[clamped] = 0, 1
        return chances / np.maximum(chances @ np.ones((kinds, 1)), 1e-300)

    chances = normalised(votes @ is_right.astype(float))
    for _ in range(_ROUNDS):
        counts = back @ chances  # how often each worker said each label, for each true one
        accuracy = (total(voter, counts[is_right], workers) + _ACCURACY * _ACCURACY_VOTES) / (cast + _ACCURACY_VOTES)
        prior = np.where(is_right, accuracy[voter, None], (1 - accuracy[voter, None]) / max(kinds - 1, 1))
        strength = _CONFUSION_VOTES * kinds
        confusion = (counts + strength * prior) / ((of_worker @ counts)[voter] + strength)
        logs = votes @ np.log(confusion) + np.log(np.ones(items) @ chances + 1)
        before, chances = chances, normalised(np.exp(logs - logs.max(axis=1, keepdims=True)))
        if np.abs(chances - before).sum() < _SETTLED * items:
            break
    return chances, accuracy
