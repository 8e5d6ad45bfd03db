"""Hand out tasks and take answers. Threads may share it."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from boxhound.errors import BoxhoundError, ExpiredError, NotFoundError
from boxhound.store import Store
from boxhound.store.people import Invitation, Worker
from boxhound.store.tasks import Task
from boxhound.workflows.loop import Turn
from boxhound.workflows.pool import Pool
from boxhound.workflows.sharing.admission import holds_a_place, reserve
from boxhound.workflows.sharing.choosing import Chooser
from boxhound.workflows.sharing.consensus import AT_WORK_SECONDS, Consensus
from boxhound.workflows.sharing.evidence import noticed
from boxhound.workflows.sharing.roster import KINDS, Roster

WAIT, FINISHED = "wait", "finished"

_FREE_SKIPS = 20


class Desk:
    def __init__(self, store: Store, pool: Pool, seed: int | None = None, barred: Iterable[int] = ()) -> None:
        self.consensus = Consensus(store)
        self._store = store
        self._roster = Roster(store, self.consensus)
        self._chooser = Chooser(store, pool, self._roster, self.consensus, seed, barred)
        self._lock = threading.RLock()
        self.review()
        for each in self.consensus.evidence.responses:
            self._chooser.note_trap(each.raw.person, each.noticed)

    def review(self) -> bool:
        """Merge the answers so far, and say whether any label changed. For one thread at a time."""
        store, names = self._store, frozenset(self._store.classes.names())
        changed, terms = self.consensus.weigh(), store.tasks.terms()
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
        if turn:
            roster.rank_ahead(turn, self._lock)
        with self._lock:
            for task in [each for each in roster.leased.values() if each.expires <= time.time()]:
                roster.take_back(task)
            if worker.id in roster.leased:
                return roster.leased[worker.id]
            with store.database.transaction():
                (worker,) = store.people.workers("id = ?", worker.id)
                terms = store.tasks.terms()
                over = worker.finished or worker.withdrawn or 0 < invitation.quota <= worker.done
                if over or self._chooser.useless(worker.person):
                    return self._finish(worker)
                if (price := reserve(store, worker, invitation)) is None:
                    # A lease that lapses frees its share of the budget.
                    return self._no_task(worker, invitation, bool(roster.leased))
                if turn is None or not turn.images:
                    return WAIT
                if not (found := self._chooser.choose(worker, invitation, turn, may_open)):
                    return self._no_task(worker, invitation, roster.expects_more(worker.person))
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
                    terms, (count, money) = store.tasks.terms(), store.tasks.committed()
                    full = (
                        0 < invitation.quota <= worker.done + (self._roster.leased.get(worker.id, task).id != task.id)
                    )
                    held = holds_a_place(worker) and task.price <= worker.price
                    if not task.expires or full or not (held or terms.covers(count + 1, money + task.price)):
                        raise ExpiredError("That task's time ran out, and its place has gone to another.")
                store.tasks.submit(task, answers := read(task))
            self._roster.take_answer(task, store.tasks.terms().least)
            if task.kind == "boxes":
                self._chooser.note_trap(worker.person, noticed(task.showings[0].planted, answers[0]["boxes"]))

    def skip(self, worker: Worker, token: str) -> None:
        with self._lock:
            task = self.in_hand(worker, token)
            if self._store.tasks.unanswered(worker) > _FREE_SKIPS + worker.done:
                raise BoxhoundError("You have skipped too many. Answer this one, or say why it makes no sense.")
            self._store.tasks.give_up(task)
            self._roster.take_back(task)

    def _no_task(self, worker: Worker, invitation: Invitation, more_may_come: bool) -> str:
        if invitation.quota:  # someone who is paid by the hour is not kept waiting
            return self._finish(worker)
        return WAIT if more_may_come else FINISHED

    def _finish(self, worker: Worker) -> str:
        if not worker.withdrawn:  # which can be undone
            self._store.people.update(worker.id, finished=True, owed=0)
        return FINISHED
