"""Hand out a detector's tasks, and merge their answers. Threads may share it."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

from boxhound.store import Store
from boxhound.store.people import Invitation, Worker
from boxhound.store.tasks import Task
from boxhound.workflows.loop import Turn
from boxhound.workflows.pool import Pool
from boxhound.workflows.sharing.choosing import Chooser
from boxhound.workflows.sharing.consensus import AT_WORK_SECONDS, Consensus
from boxhound.workflows.sharing.evidence import noticed
from boxhound.workflows.sharing.leases import WAIT, Leases, Offer
from boxhound.workflows.sharing.roster import KINDS, Roster


class Desk(Leases):
    def __init__(self, store: Store, pool: Pool, seed: int | None = None, barred: Iterable[int] = ()) -> None:
        self.consensus = Consensus(store)
        self._roster = Roster(store, self.consensus)
        self._chooser = Chooser(store, pool, self._roster, self.consensus, seed, barred)
        super().__init__(store, self._roster.leased)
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

        def choose(worker: Worker) -> Offer | str:
            if turn is None or not turn.images:
                return WAIT
            if not (found := self._chooser.choose(worker, invitation, turn, may_open)):
                return self._no_task(worker, invitation, self._roster.expects_more(worker.person))
            return Offer(found[0], list(self._store.classes.names_by_id()), found[1])

        if turn:
            self._roster.rank_ahead(turn, self._lock)
        return self._lease(worker, invitation, choose)

    def _useless(self, worker: Worker) -> bool:
        return self._chooser.useless(worker.person)

    def _hand_out(self, task: Task, worker: Worker) -> None:
        self._roster.hand_out(task, worker.person, self._store.tasks.terms().least)

    def _take_back(self, task: Task) -> None:
        self._roster.take_back(task)

    def _take_answer(self, task: Task, worker: Worker, answers: Sequence[Any]) -> None:
        self._roster.take_answer(task, self._store.tasks.terms().least)
        if task.kind == "boxes":
            self._chooser.note_trap(worker.person, noticed(task.showings[0].planted, answers[0]["boxes"]))
