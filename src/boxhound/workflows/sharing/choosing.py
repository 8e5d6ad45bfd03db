"""Decide what one worker is asked next: which kind of task, on which images, and whether it tests them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from boxhound.store import Store
from boxhound.store.images import ImageRow
from boxhound.store.people import Invitation, Worker
from boxhound.store.tasks import Showing
from boxhound.workflows.loop import Turn
from boxhound.workflows.pool import Pool
from boxhound.workflows.sharing.composing import GRID_IMAGES, Composer, check_images
from boxhound.workflows.sharing.consensus import Consensus
from boxhound.workflows.sharing.roster import KINDS, Roster

_TRAP_SHARE = 0.15
_CHECK_SHARE = 0.1
_MOST_TRAPS_MISSED = 4  # in a row
_MOST_MISSED, _ENOUGH_TO_JUDGE = 0.85, 8
_GRID_EVERY = 5  # tasks, for those who do both
_LIKELY = 0.25  # score


class Chooser:
    """The caller holds a lock around every use."""

    def __init__(
        self, store: Store, pool: Pool, roster: Roster, consensus: Consensus, seed: int | None, barred: Iterable[int]
    ) -> None:
        self._store, self._roster, self._consensus = store, roster, consensus
        self._rng = np.random.default_rng(seed)
        self._composer = Composer(pool, self._rng)
        self._checks: tuple[object, list[int]] = None, []
        self._gone = set(barred)  # and images whose files have moved
        self._missed: Counter[int] = Counter()  # traps in a row, by person
        self._tested: set[int] = set()

    def useless(self, person: int) -> bool:
        """Whether more of this person's answers would only spend the budget. Those given are paid for all the same."""
        rates = self._consensus.judgement.reliability.get(person)
        blank = rates and rates.answers >= _ENOUGH_TO_JUDGE and rates.miss_rate > _MOST_MISSED
        return bool(blank) or self._missed[person] >= _MOST_TRAPS_MISSED

    def note_trap(self, person: int, was_noticed: bool | None) -> None:
        if was_noticed is not None:
            self._tested.add(person)
            self._missed[person] = 0 if was_noticed else self._missed[person] + 1

    def choose(
        self, worker: Worker, invitation: Invitation, turn: Turn, may_open: bool
    ) -> tuple[str, list[Showing]] | None:
        kinds = [invitation.task] if invitation.task in KINDS else KINDS[:: -1 if worker.done % _GRID_EVERY == 1 else 1]
        for kind in kinds:
            make = self._box_task if kind == "boxes" else self._grid_task
            if showings := make(worker, turn, may_open, invitation.task == "both"):
                return kind, showings
        return None

    def _box_task(self, worker: Worker, turn: Turn, may_open: bool, both: bool) -> list[Showing]:
        def candidates() -> Iterator[int]:
            yield from self._roster.unfinished("boxes", person)
            if may_open:
                yield from self._roster.fresh(turn, person, self._gone)
                yield from self._roster.unfinished("grid", person) if not both else ()  # perhaps nobody does grids now

        person = worker.person
        if not (image := next(self._present(turn, candidates()), None)):
            return []
        if worker.done == 1 or self._rng.random() < _CHECK_SHARE:
            for check in self._present(turn, self._unseen_checks(turn, person)):
                return [self._composer.box_task(turn, check, self._consensus.owners.get(check.id), True)]
        trap = person not in self._tested or self._missed[person] > 0 or self._rng.random() < _TRAP_SHARE
        return [self._composer.box_task(turn, image, None, trap)]

    def _grid_task(self, worker: Worker, turn: Turn, may_open: bool, both: bool) -> list[Showing]:
        person, owners = worker.person, self._consensus.owners
        fresh = self._roster.fresh(turn, person, self._gone) if may_open else []
        if both:  # a yes only leads to a box task, so the grid gets those likeliest to be empty
            best = dict(zip(turn.queue.ids.tolist(), turn.top_scores.max(axis=1).tolist(), strict=True))
            fresh = sorted((image for image in fresh if best.get(image, 1) < _LIKELY), key=best.__getitem__)
            fresh = fresh if len(fresh) >= GRID_IMAGES / 2 else []  # a grid costs the same however few it has
        unseen = self._unseen_checks(turn, person)
        one_of_each = {bool(len(owners[image].boxes)): image for image in unseen if image in owners}
        checks = list(self._present(turn, one_of_each.values()))
        candidates = dict.fromkeys(chain(islice(self._roster.unfinished("grid", person), GRID_IMAGES), fresh))
        images = list(islice(self._present(turn, candidates), GRID_IMAGES - len(checks)))
        return self._composer.grid_task(images, checks) if images else []

    def _unseen_checks(self, turn: Turn, person: int) -> list[int]:
        if self._checks[0] is not (owners := self._consensus.owners):
            self._checks = owners, check_images(owners, turn.known.names)
        unseen = [image for image in self._checks[1] if image not in self._roster.seen[person]]
        return self._rng.permutation(unseen)[:50].tolist()

    def _present(self, turn: Turn, images: Iterable[int]) -> Iterator[ImageRow]:
        for number in images:
            if number not in self._gone and (image := turn.images.get(number)):
                if self._store.images.locate(image):
                    yield image
                else:
                    self._gone.add(number)
