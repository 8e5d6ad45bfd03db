"""Lease tasks to workers within the budget, and take their answers. Subclasses say what is asked."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from boxhound.credits import one_line
from boxhound.errors import BoxhoundError, ExpiredError, NotAllowedError, NotFoundError
from boxhound.store import Store
from boxhound.store.people import Invitation, Worker
from boxhound.store.tasks import Showing, Task
from boxhound.workflows.sharing.admission import holds_a_place, reserve

WAIT, FINISHED, QUIZ = "wait", "finished", "quiz"

_FREE_SKIPS = 20
_MAX_COMMENTS = 100


class Offer(NamedTuple):
    kind: str
    classes: list[int]
    showings: list[Showing]
    synset: int = 0  # that it asks about, in `collect`


class Leases:
    """Threads may share it. `leased` has the task that each worker has in hand; the hooks below keep it."""

    def __init__(self, store: Store, leased: dict[int, Task]) -> None:
        self._store, self._leased, self._lock = store, leased, threading.RLock()

    def in_hand(self, worker: Worker, token: str) -> Task:
        task = self._leased.get(worker.id)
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
                    terms, (count, money) = store.tasks.terms(), store.tasks.committed()
                    full = 0 < invitation.quota <= worker.done + (self._leased.get(worker.id, task).id != task.id)
                    held = holds_a_place(worker) and task.price <= worker.price
                    if not task.expires or full or not (held or terms.covers(count + 1, money + task.price)):
                        raise ExpiredError("That task's time ran out, and its place has gone to another.")
                store.tasks.submit(task, answers := read(task))
            self._take_answer(task, worker, answers)

    def skip(self, worker: Worker, token: str) -> None:
        with self._lock:
            task = self.in_hand(worker, token)
            if self._store.tasks.unanswered(worker) > _FREE_SKIPS + worker.done:
                raise BoxhoundError("You have skipped too many. Answer this one, or say why it makes no sense.")
            self._store.tasks.give_up(task)
            self._take_back(task)

    def comment(self, worker: Worker, task: Task | None, kind: str, text: str) -> None:
        if self._store.people.comment_count(worker) >= _MAX_COMMENTS + worker.done:
            raise NotAllowedError(f"You have sent {_MAX_COMMENTS} comments more than answers, which is the limit.")
        image = task.showings[0].image.id if task and len(task.showings) == 1 else None
        self._store.people.comment(worker, image, kind, one_line(text), task.id if task else None)

    def _lease(self, worker: Worker, invitation: Invitation, choose: Callable[[Worker], Offer | str]) -> Task | str:
        """The task in hand, or a new one; or else why there is none."""
        store = self._store
        with self._lock:
            for task in [each for each in self._leased.values() if each.expires <= time.time()]:
                self._take_back(task)
            if worker.id in self._leased:
                return self._leased[worker.id]
            with store.database.transaction():
                (worker,) = store.people.workers("id = ?", worker.id)
                if worker.finished or worker.withdrawn or 0 < invitation.quota <= worker.done or self._useless(worker):
                    return self._finish(worker)
                if (price := reserve(store, worker, invitation)) is None:
                    # A lease that lapses frees its share of the budget.
                    return self._no_task(worker, invitation, bool(self._leased))
                if isinstance(offer := choose(worker), str):
                    return offer
                seconds = store.tasks.terms().lease_seconds
                task = store.tasks.lease(worker, offer.kind, offer.classes, price, seconds, *offer[2:])
            self._hand_out(task, worker)
            return task

    def _no_task(self, worker: Worker, invitation: Invitation, more_may_come: bool) -> str:
        if invitation.quota:  # someone who is paid by the hour is not kept waiting
            return self._finish(worker)
        return WAIT if more_may_come else FINISHED

    def _finish(self, worker: Worker) -> str:
        if not worker.withdrawn:  # which can be undone
            self._store.people.update(worker.id, finished=True, owed=0)
        return FINISHED

    def _useless(self, worker: Worker) -> bool:
        return False

    def _hand_out(self, task: Task, worker: Worker) -> None:
        self._leased[task.worker] = task

    def _take_back(self, task: Task) -> None:
        del self._leased[task.worker]

    def _take_answer(self, task: Task, worker: Worker, answers: Sequence[Any]) -> None:
        if (out := self._leased.get(task.worker)) and out.id == task.id:
            del self._leased[task.worker]
