"""A data set in the making, for the command and for Python alike."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from boxhound.errors import BoxhoundError, first_cause
from boxhound.gather.background import Background
from boxhound.parallel import Progress
from boxhound.store.people import OWN, Invitation, Worker
from boxhound.words.wordnet import Sense
from boxhound.workflows.collecting.cases import Case
from boxhound.workflows.collecting.gathering import Gatherer
from boxhound.workflows.collecting.order import Order
from boxhound.workflows.collecting.polls import Polls
from boxhound.workflows.collecting.writing import SynsetReport, write_collection
from boxhound.workflows.pool import Pool
from boxhound.workflows.sharing.consensus import only_one
from boxhound.workflows.sharing.crowd import MAX_PLACES
from boxhound.workflows.sharing.leases import QUIZ

# Says which of some images show a sense; or None, if it cannot be pictured.
Voter = Callable[[Sense, list[Path]], Sequence[bool] | None]

_SCRIPTED = "scripted"  # an invitation's task


class Collection:
    """Candidates and votes are kept in the project, so another for the same word goes on where this one stopped."""

    def __init__(self, pool: Pool, order: Order, tell: Callable[[str], None], progress: Progress) -> None:
        self._store = store = pool.store
        if store.classes.all() and not store.synsets.any_asked():
            raise BoxhoundError(f"{store.folder} holds a detector's project. Name another folder with -p.")
        self.synsets = [each.sense for each in order.branches]
        self._pool, self._wordnet, self._progress, taken = pool, order.wordnet, progress, dict[int, int]()
        self._cases = [Case(pool, order, each, taken) for each in order.branches]
        self._tell, self._gatherer = tell, Gatherer(pool, order.plan, order.sources, order.settings, tell)
        for notice in order.notices:
            tell(notice)

    @cached_property
    def polls(self) -> Polls:
        self._pool.looks.descriptor.load(self._progress)
        self._pool.looks.complete(self._progress)
        return Polls(self._store, self._wordnet, sorted(self._cases, key=lambda case: -case.branch.depth))

    def gather(self) -> None:
        """Search and download, until every synset has enough candidates for now."""
        Background(self._gatherer.run(self.polls, keep_on=False)).result()

    @contextmanager
    def gathering(self) -> Iterator[None]:
        """While people vote. It starts with the first candidates, or raises if there can be none."""

        async def run() -> None:
            try:
                await self._gatherer.run(polls, keep_on=True)
            except Exception as error:
                if not stocked():
                    raise
                self._tell(f"No more candidates will come. {first_cause(error)}")

        def stocked() -> bool:
            return any(len(each.ids) for each in self._cases)

        with self._alone():
            (polls := self.polls).gathering = True
            work = Background(run())
            try:
                while work.running and not stocked() and polls.hungry():
                    time.sleep(0.1)
                if not work.running:
                    work.result()
                yield
            finally:
                work.stop()

    def verify(self, voters: Mapping[str, Voter]) -> None:
        """Gather, and ask these voters in turn, until the work is done or they can add nothing."""
        with self._alone():
            invitation = self.invitation(_SCRIPTED)
            workers = [(self._worker(invitation, name), voter) for name, voter in voters.items()]
            self.gather()
            while sum(self._ask(worker, invitation, voter) for worker, voter in workers) or self.polls.hungry():
                self.show_progress()
                if self.polls.hungry():
                    self.gather()

    def write(self, out: str | os.PathLike[str]) -> list[SynsetReport]:
        with self.polls.still():
            return write_collection(self._pool, self._cases, Path(out).expanduser())

    def invitation(self, task: str = OWN) -> Invitation:
        """One that is never listed among the crowd's."""
        people = self._store.people
        found = (each for each in people.invitations() if each.task == task and not each.revoked)
        return next(found, None) or people.invite(task, task, MAX_PLACES, "", 0)

    def show_progress(self) -> None:
        cases = self._cases
        self._progress("Verified", sum(len(each.accepted) for each in cases), sum(each.wanted for each in cases))

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with only_one(self._store) as alone:
            if not alone:
                raise BoxhoundError("This project is being shared or collected for already. Stop that first.")
            yield

    def _worker(self, invitation: Invitation, name: str) -> Worker:
        known = self._store.people.workers("invitation_id = ? AND name = ?", invitation.id, name)
        return known[0] if known else self._store.people.enrol(invitation, None, name, ("", "", ""))

    def _ask(self, worker: Worker, invitation: Invitation, voter: Voter) -> bool:
        polls, store = self.polls, self._store
        while (task := polls.next_task(worker, invitation)) == QUIZ:
            (about,) = polls.brief(worker, invitation)["classes"]
            polls.mark_quiz(worker, {about["id"]: about["definition"]})
        if isinstance(task, str):
            return False
        paths = [store.images.paths(each.image)[0] for each in task.showings]
        if (said := voter(polls.cases[task.classes[0]].sense, paths)) is None:
            polls.comment(worker, task, "unpicturable", "")
        elif len(answers := [*map(bool, said)]) != len(paths):
            raise BoxhoundError(f'The voter "{worker.name}" gave {len(answers)} answers for {len(paths)} images.')
        else:
            polls.submit(worker, invitation, task.token, lambda task: answers)
        return True
