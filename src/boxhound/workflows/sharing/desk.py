"""Hand out tasks and take answers. Threads may share it."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from boxhound.crowd.terms import Terms
from boxhound.errors import BoxhoundError, ExpiredError, NotFoundError
from boxhound.store import Store
from boxhound.store.images import ImageRow
from boxhound.store.people import Invitation, Worker
from boxhound.store.tasks import Showing, Task
from boxhound.workflows.loop import Turn
from boxhound.workflows.pool import Pool
from boxhound.workflows.sharing.admission import reserve
from boxhound.workflows.sharing.composing import GRID_IMAGES, Composer, check_images
from boxhound.workflows.sharing.consensus import AT_WORK_SECONDS, Consensus
from boxhound.workflows.sharing.evidence import noticed
from boxhound.workflows.sharing.roster import KINDS, Roster

WAIT, FINISHED = "wait", "finished"

_TRAP_SHARE = 0.15
_CHECK_SHARE = 0.1
_MOST_TRAPS_MISSED = 4  # in a row
_MOST_MISSED, _ENOUGH_TO_JUDGE = 0.85, 8
_GRID_EVERY = 5  # tasks, for those who do both
_FREE_SKIPS = 20
_LIKELY = 0.25  # score


class Desk:
    def __init__(self, store: Store, pool: Pool, seed: int | None = None, barred: Iterable[int] = ()) -> None:
        self.consensus = Consensus(store)
        self._store = store
        self._rng = np.random.default_rng(seed)
        self._composer = Composer(pool, self._rng)
        self._roster = Roster(store, self.consensus)
        self._lock = threading.RLock()
        self._checks: tuple[object, list[int]] = None, []
        self._gone = set(barred)  # and images whose files have moved
        self._missed: Counter[int] = Counter()  # traps in a row, by person
        self._tested: set[int] = set()
        self.review()
        for each in self.consensus.evidence.responses:
            self._note_trap(each.raw.person, each.noticed)

    def review(self) -> bool:
        """Merge the answers so far, and say whether any label changed. For one thread at a time."""
        store, names = self._store, frozenset(self._store.classes.names())
        changed, terms = self.consensus.weigh(), Terms.from_json(store.tasks.terms())
        with self._lock:
            if changed:
                self._roster.follow(names, terms.least)
            people, spent = store.people.at_work(time.time() - AT_WORK_SECONDS), store.tasks.spent()
            seen = {kind: [self._roster.seen[who] for who, task in people if task in (kind, "both")] for kind in KINDS}
            out = {
                each.image.id
                for task in self._roster.leased.values()
                if task.expires > time.time()
                for each in task.showings
            }
        affordable = terms.covers(spent.answers + 1, spent.money + terms.price)
        return self.consensus.publish(
            lambda image, kind: image in out or (affordable and any(image not in each for each in seen[kind]))
        )

    def next_task(self, worker: Worker, invitation: Invitation, turn: Turn | None, may_open: bool = True) -> Task | str:
        """The task in hand, or a new one; or else `WAIT` or `FINISHED`."""
        store, roster = self._store, self._roster
        with self._lock:
            for task in [each for each in roster.leased.values() if each.expires <= time.time()]:
                roster.take_back(task)
            if worker.id in roster.leased:
                return roster.leased[worker.id]
            with store.database.transaction():
                (worker,) = store.people.workers("id = ?", worker.id)
                terms = Terms.from_json(store.tasks.terms())
                over = worker.finished or worker.withdrawn or 0 < invitation.quota <= worker.done
                if over or self._useless(worker.person):
                    return self._finish(worker)
                if (price := reserve(store, worker, invitation)) is None:
                    # A lease that lapses frees its share of the budget.
                    return self._finish(worker) if invitation.quota else WAIT if roster.leased else FINISHED
                if turn is None or not turn.images:
                    return WAIT
                if not (found := self._compose(worker, invitation, turn, may_open)):
                    # Someone who is paid by the hour is not kept waiting.
                    return (
                        self._finish(worker)
                        if invitation.quota
                        else WAIT
                        if roster.expects_more(worker.person)
                        else FINISHED
                    )
                task = store.tasks.lease(
                    worker, found[0], list(store.classes.names_by_id()), price, terms.lease_seconds, found[1]
                )
            roster.hand_out(task, worker.person, terms.least)
            return task

    def in_hand(self, worker: Worker, token: str) -> Task:
        task = self._roster.leased.get(worker.id)
        if not task or task.token != token or task.expires <= time.time():
            raise NotFoundError("That is not your task in hand.")
        return task

    def own(self, worker: Worker, token: str) -> Task:
        if not (task := self._store.tasks.find(token)) or task.worker != worker.id:
            raise NotFoundError("That is not your task.")
        return task

    def submit(self, worker: Worker, invitation: Invitation, token: str, read: Callable[[Task], Sequence[Any]]) -> None:
        """`read` gives an answer for each of the task's images. They are on disk when this returns.

        Sent again, they count once. Late ones are taken if the budget allows.
        """
        store = self._store
        with self._lock:
            with store.database.transaction():
                if (task := self.own(worker, token)).submitted:
                    return
                if task.expires <= time.time():
                    (worker,) = store.people.workers("id = ?", worker.id)
                    terms, (count, money) = Terms.from_json(store.tasks.terms()), store.tasks.committed()
                    full = (
                        0 < invitation.quota <= worker.done + (self._roster.leased.get(worker.id, task).id != task.id)
                    )
                    if not task.expires or full or not terms.covers(count + 1, money + task.price):
                        raise ExpiredError("That task's time ran out, and its place has gone to another.")
                store.tasks.submit(task, answers := read(task))
            self._roster.take_answer(task, Terms.from_json(store.tasks.terms()).least)
            if task.kind == "boxes":
                self._note_trap(worker.person, noticed(task.showings[0].planted, answers[0]["boxes"]))

    def skip(self, worker: Worker, token: str) -> None:
        with self._lock:
            task = self.in_hand(worker, token)
            if self._store.tasks.unanswered(worker) > _FREE_SKIPS + worker.done:
                raise BoxhoundError("You have skipped too many. Answer this one, or say why it makes no sense.")
            self._store.tasks.give_up(task)
            self._roster.take_back(task)

    def _useless(self, person: int) -> bool:
        """Whether more of this person's answers would only spend the budget. Those given are paid for all the same."""
        rates = self.consensus.judgement.reliability.get(person)
        blank = rates and rates.answers >= _ENOUGH_TO_JUDGE and rates.miss_rate > _MOST_MISSED
        return bool(blank) or self._missed[person] >= _MOST_TRAPS_MISSED

    def _finish(self, worker: Worker) -> str:
        if not worker.withdrawn:  # which can be undone
            self._store.people.update(worker.id, finished=True, owed=0)
        return FINISHED

    def _note_trap(self, person: int, was_noticed: bool | None) -> None:
        if was_noticed is not None:
            self._tested.add(person)
            self._missed[person] = 0 if was_noticed else self._missed[person] + 1

    def _compose(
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
                return [self._composer.box_task(turn, check, self.consensus.owners.get(check.id), True)]
        trap = person not in self._tested or self._missed[person] > 0 or self._rng.random() < _TRAP_SHARE
        return [self._composer.box_task(turn, image, None, trap)]

    def _grid_task(self, worker: Worker, turn: Turn, may_open: bool, both: bool) -> list[Showing]:
        person, owners = worker.person, self.consensus.owners
        fresh = self._roster.fresh(turn, person, self._gone) if may_open else []
        if both:  # a yes only leads to a box task, so the grid gets those likeliest to be empty
            best = dict(zip(turn.queue.ids.tolist(), turn.top_scores.max(axis=1).tolist(), strict=True))
            fresh = sorted((image for image in fresh if best[image] < _LIKELY), key=best.__getitem__)
        unseen = self._unseen_checks(turn, person)
        one_of_each = {bool(len(owners[image].boxes)): image for image in unseen if image in owners}
        checks = list(self._present(turn, one_of_each.values()))
        candidates = dict.fromkeys(chain(islice(self._roster.unfinished("grid", person), GRID_IMAGES), fresh))
        images = list(islice(self._present(turn, candidates), GRID_IMAGES - len(checks)))
        return self._composer.grid_task(images, checks) if images else []

    def _unseen_checks(self, turn: Turn, person: int) -> list[int]:
        if self._checks[0] is not (owners := self.consensus.owners):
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
