"""Keep a project's labels in step with its workers' answers."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np
from filelock import FileLock, Timeout

from boxhound.boxes import Boxes, Labels
from boxhound.store import Store
from boxhound.store.answers import CROWD
from boxhound.store.images import ImageRow
from boxhound.workflows.sharing.evidence import Evidence
from boxhound.workflows.sharing.judging import Judgement, judge

AT_WORK_SECONDS = 600

_BATCH = 8  # labels in one transaction; workers wait for the database meanwhile
_SAME = 0.05  # of a box's side


@contextmanager
def only_one(store: Store) -> Iterator[bool]:
    """Whether this is the one process that may hand out the project's tasks and write its crowd's labels."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(store.cache("sharing.lock"), blocking=False))
        except Timeout:
            yield False
        else:
            yield True


class Consensus:
    """For one thread at a time, though any may read its attributes."""

    def __init__(self, store: Store) -> None:
        self.evidence = Evidence(store)
        self.judgement = Judgement()
        self.owners: dict[int, Labels] = {}  # as shares of each image
        self.images: dict[int, ImageRow] = {}  # those that anyone has answered
        self.waiting: set[int] = set()  # images that want another answer, and may get one
        self._store = store
        self._seen: object = None
        self._judged: object = None
        self._published: dict[int, Labels] = {}
        self._revision = -1

    def weigh(self) -> bool:
        """Judge again, if anything has changed. Says whether it had."""
        store = self._store
        seen = store.classes.names_by_id(), store.answers.owners_stamp()
        withdrawn, terms = {each.id for each in store.people.workers("withdrawn")}, store.tasks.terms()
        if (judged := (seen, withdrawn, terms, store.tasks.spent())) == self._judged:
            return False
        self.evidence.refresh()
        named = {*store.answers.images(), *(each.raw.image for each in self.evidence.responses)}
        self.images = self.images | store.images.some(named - self.images.keys())
        if seen != self._seen:
            self._seen, self.owners = seen, self._as_shares(store.answers.labels(crowd=False))
        self.judgement, self._judged = judge(self.evidence, self.owners, withdrawn, terms), judged
        return True

    def publish(self, can_be_asked: Callable[[int, str], bool] = lambda image, kind: False) -> bool:
        """Write the labels that are decided, and take back any that no longer hold. Says whether there were any.

        A label waits for the answers that it wants, unless there is nobody to give them.
        """
        store = self._store
        if store.revision != self._revision:
            self._published = self._as_shares(store.answers.labels(crowd=True))
        wanted, waiting, owned = defaultdict(list), set(), set()
        for kind, verdicts in (("grid", self.judgement.votes), ("boxes", self.judgement.boxes)):
            for (image, names), verdict in verdicts.items():
                if image in self.owners and self.owners[image].answered >= names:
                    owned.add(image)
                elif verdict.more and image not in self._published and can_be_asked(image, kind):
                    waiting.add(image)
                elif verdict.labels:
                    wanted[image].append(verdict.labels)
        labels = {image: _joined(each) for image, each in wanted.items()}
        # Under the owner's label, the crowd's stays as it was, in case that is undone.
        either = sorted(labels.keys() | (self._published.keys() - owned))
        changed = [image for image in either if not _same(labels.get(image), self._published.get(image))]

        for start in range(0, len(changed), _BATCH):
            with store.database.transaction():
                for image in changed[start : start + _BATCH]:
                    self._write(self.images[image], labels.get(image))
            time.sleep(0)
        self.waiting, self._revision = waiting, store.revision
        return bool(changed)

    def _write(self, image: ImageRow, labels: Labels | None) -> None:
        self._revision = -1  # should the transaction fail, what is published is read again
        self._store.answers.withdraw_crowds(image)
        self._published.pop(image.id, None)
        if labels:
            boxes = labels.boxes.scaled(image.width, image.height).clipped(image.width, image.height)
            self._store.answers.record(image, replace(labels, boxes=boxes), CROWD)
            self._published[image.id] = labels

    def _as_shares(self, labels: dict[int, Labels]) -> dict[int, Labels]:
        return {
            number: replace(given, boxes=given.boxes.scaled(1 / image.width, 1 / image.height))
            for number, given in labels.items()
            if (image := self.images.get(number))
        }


def _joined(parts: list[Labels]) -> Labels:
    """Of answers to different questions about one image, the later decides the classes that they share."""
    labels = parts[0]
    for later in parts[1:]:
        earlier = labels.only(labels.answered - later.answered)
        boxes = Boxes.from_rows([*earlier.boxes, *later.boxes])
        labels = Labels(boxes, earlier.answered | later.answered, earlier.crowded | later.crowded)
    return labels


def _same(new: Labels | None, old: Labels | None) -> bool:
    """Every answer moves every box a little, which is not worth retraining for."""
    if new is None or old is None or new is old:
        return new is old
    if (new.answered, new.crowded, new.boxes.labels.tolist()) != (old.answered, old.crowded, old.boxes.labels.tolist()):
        return False
    xyxy = old.boxes.xyxy.reshape(-1, 2, 2)
    return bool((np.abs(new.boxes.xyxy.reshape(-1, 2, 2) - xyxy) <= _SAME * (xyxy[:, 1:] - xyxy[:, :1])).all())
