"""Hand out grids of candidates, one synset at a time, each behind its quiz. Threads may share it."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from boxhound.store import Store
from boxhound.store.people import OWN, Invitation, Worker
from boxhound.store.tasks import Showing, Task
from boxhound.words.wordnet import WordNet
from boxhound.workflows.collecting.cases import Case
from boxhound.workflows.sharing.leases import FINISHED, QUIZ, WAIT, Leases, Offer
from boxhound.workflows.sharing.venue import explained, question, wrong_definitions

_FIRST, _MORE, _MOST = 4, 2, 20  # candidates, for each image that is wanted
_LEAST_CANDIDATES = 40
_GONE_SECONDS = 600  # of silence


class Polls(Leases):
    """It is a `Venue`. The most specific `cases` come first, so that they get the first claim to an image."""

    def __init__(self, store: Store, wordnet: WordNet, cases: Sequence[Case]) -> None:
        self.cases = {each.number: each for each in cases}
        super().__init__(
            store, {task.worker: task for task in store.tasks.leased(True) if task.classes[0] in self.cases}
        )
        self.store = self.reader = store
        self.address, self.owner_key = store.people.address(), store.people.owner_key()
        self.gathering = False  # more candidates may come
        self.owner_finished = False
        self._wordnet, self._rng = wordnet, np.random.default_rng(0)
        self._assigned: dict[int, Case] = {}  # by worker, as is the next
        self._present: dict[int, float] = {}
        self._gone: set[int] = set()  # images whose files are
        self._seen: object = None
        self.follow()

    @property
    def desk(self) -> Leases:
        return self

    @property
    def attended(self) -> bool:
        """Whether anyone has yet to hear that the work is over."""
        return any(last > time.time() - _GONE_SECONDS for last in self._present.copy().values())

    @contextmanager
    def still(self) -> Iterator[None]:
        """Every vote so far is counted, and no other is until the block ends."""
        with self._lock:
            self.follow()
            yield

    def comment(self, worker: Worker, task: Task | None, kind: str, text: str) -> None:
        with self._lock:
            if kind == "unpicturable":
                task = self.in_hand(worker, task.token if task else "")
            super().comment(worker, task, kind, text)
            if task and kind == "unpicturable":
                self.skip(worker, task.token)

    def follow(self, case: Case | None = None) -> None:
        """Take in a case's new candidates or votes; and any change of terms or workers."""
        with self._lock:
            terms, withdrawn = self._store.tasks.terms(), {each.id for each in self._store.people.workers("withdrawn")}
            changed, self._seen = self._seen != (now := (terms.least, terms.most, withdrawn)), now
            for each in self.cases.values() if changed else filter(None, [case]):
                each.refresh(terms)

    def hungry(self) -> tuple[Case, int] | None:
        """A case that needs more candidates, and how many it should have."""
        with self._lock:
            for case in self.cases.values():
                have, step = len(case.ids), max(_MORE * case.wanted, _LEAST_CANDIDATES)
                if case.missing and not case.exhausted and have < _MOST * step / _MORE:
                    if have < (first := max(_FIRST * case.wanted, _LEAST_CANDIDATES)):
                        return case, first
                    # Downloading more costs less than asking about unlikely ones.
                    if case.belief.chances[np.searchsorted(case.ids, case.hopefuls(self._gone))].sum() < case.missing:
                        return case, have + step
        return None

    def is_done(self) -> bool:
        with self._lock:
            terms, spent = self._store.tasks.terms(), self._store.tasks.spent()
            unasked = any(case.missing and case.hopefuls(self._gone) for case in self.cases.values())
            return not terms.covers(spent.answers + 1, spent.money + terms.price) or not (unasked or self._expects())

    def brief(self, worker: Worker, invitation: Invitation) -> dict[str, Any]:
        with self._lock:
            task = self._leased.get(worker.id)
            case = self.cases[task.classes[0]] if task else (self._pick(worker) or [None])[0]
        if not case:
            return {"task": "grid", "classes": [], "quiz": []}
        sense, (name, *synonyms) = case.sense, case.sense.words
        about = {"id": case.number, "name": name, "description": ", ".join(synonyms), "examples": 0, "synset": True}
        wrong = wrong_definitions(self._wordnet, sense, name)
        known = self._store.synsets.knows(case.number, worker.person)
        quiz = [] if known else [question(self._store, worker.id, case.number, sense, wrong)]
        return {"task": "grid", "classes": [about | explained(sense, name)], "quiz": quiz}

    def mark_quiz(self, worker: Worker, chosen: Mapping[int, str]) -> list[int]:
        asked = [self.cases[number] for number in chosen if number in self.cases][:1]
        wrong = [case.number for case in asked if chosen[case.number] != case.sense.definition]
        if wrong:
            self._store.people.update(worker.id, quiz_failures=worker.quiz_failures + 1)
        elif asked:
            self._store.synsets.pass_quiz(asked[0].number, worker.person)
        return wrong

    def next_task(self, worker: Worker, invitation: Invitation) -> Task | str:
        def choose(worker: Worker) -> Offer | str:
            while found := self._pick(worker):
                case, images = found[0], self._store.images.some(found[1])
                if not self._store.synsets.knows(case.number, worker.person):
                    return QUIZ
                if not (gone := {i for i in found[1] if i not in images or not self._store.images.locate(images[i])}):
                    return Offer("grid", [case.number], [Showing(images[i]) for i in found[1]], case.number)
                self._gone |= gone
            if self._expects():
                return WAIT
            # Others' votes may leave images for a third opinion.
            others = self._leased or (invitation.task != OWN and not self.is_done())
            return self._no_task(worker, invitation, bool(others))

        self.follow()
        self._present[worker.id] = time.time()
        if (task := self._lease(worker, invitation, choose)) == FINISHED:
            self._present.pop(worker.id, None)
            self.owner_finished |= invitation.task == OWN
        return task

    def asked(self, task: Task) -> list[int]:
        return task.classes

    def _expects(self) -> bool:
        return self.gathering and bool(self.hungry())

    def _pick(self, worker: Worker) -> tuple[Case, list[int]] | None:
        """They stay with a synset while it has work for them, since each has its own quiz."""
        for case in filter(None, (self._assigned.get(worker.id), *self.cases.values())):
            tasks = [task for task in self._leased.values() if task.classes == [case.number]]
            out = Counter(each.image.id for task in tasks for each in task.showings)
            if images := case.grid(worker.person, out, self._gone, self._rng):
                self._assigned[worker.id] = case
                return case, images
        return None

    def _take_back(self, task: Task) -> None:
        super()._take_back(task)
        self.follow(self.cases.get(task.classes[0]))  # they may have called it unpicturable

    def _take_answer(self, task: Task, worker: Worker, answers: Sequence[Any]) -> None:
        super()._take_answer(task, worker, answers)
        self.follow(self.cases.get(task.classes[0]))
