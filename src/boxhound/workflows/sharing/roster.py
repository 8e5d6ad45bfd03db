"""Which images are out with workers, who has seen which, and so what each person should get next."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from itertools import islice

from boxhound.store import Store
from boxhound.store.tasks import Task
from boxhound.workflows.loop import Turn
from boxhound.workflows.sharing.consensus import Consensus

KINDS = ("boxes", "grid")

_AHEAD = 48  # images ranked at a time
_VARIED_AGAINST = 100


class Roster:
    """The caller holds a lock around every use."""

    def __init__(self, store: Store, consensus: Consensus) -> None:
        self.seen: dict[int, set[int]] = defaultdict(set)  # by person
        self.leased = {task.worker: task for task in store.tasks.leased()}  # by worker
        self._store, self._consensus = store, consensus
        self._names: frozenset[str] = frozenset()
        self._asked: Counter[tuple[str, int]] = Counter()  # answers given or on their way, by kind and image
        self._wanted: dict[str, dict[int, int]] = {kind: {} for kind in KINDS}  # answers in all, oldest image first
        self._opened: set[int] = set()
        self._fresh: tuple[Turn | None, list[int]] = None, []
        self._ranking = False
        for person, image in store.tasks.shown():
            self.seen[person].add(image)

    def follow(self, names: frozenset[str], least: int) -> None:
        """Take in the latest judgement."""
        judgement = self._consensus.judgement
        if names != self._names:  # another question: count again
            self._names, self._opened = names, set()
            self._wanted = {kind: {} for kind in KINDS}
            responses = self._consensus.evidence.responses
            self._asked = Counter((each.raw.kind, each.raw.image) for each in responses if each.question[1] == names)
            for task in self.leased.values():
                self._count(task, least)
        for kind, verdicts in (("grid", judgement.votes), ("boxes", judgement.boxes)):
            for (image, asked), verdict in verdicts.items():
                if asked == names:
                    self._opened.add(image)
                    if verdict.more:
                        self._wanted[kind][image] = verdict.given + verdict.more
                    else:
                        self._wanted[kind].pop(image, None)
                    if kind == "grid" and not (verdict.more or verdict.labels):
                        self._wanted["boxes"].setdefault(image, least)

    def hand_out(self, task: Task, person: int, least: int) -> None:
        self.leased[task.worker] = task
        self.seen[person].update(each.image.id for each in task.showings)
        self._count(task, least)

    def take_back(self, task: Task) -> None:
        del self.leased[task.worker]
        self._asked.subtract((task.kind, each.image.id) for each in task.showings if not each.check)

    def take_answer(self, task: Task, least: int) -> None:
        if (out := self.leased.get(task.worker)) and out.id == task.id:
            del self.leased[task.worker]
        else:  # it came late
            self._count(task, least)

    def unfinished(self, kind: str, person: int) -> Iterator[int]:
        """Images that want another answer. They go before new ones, so that labels come steadily."""
        seen, asked = self.seen[person], self._asked
        return (
            image
            for image, wanted in self._wanted[kind].items()
            if image not in seen and asked[kind, image] < wanted and not self._settled(image)
        )

    def expects_more(self, person: int) -> bool:
        """Whether an image that this person has not seen may yet want an answer."""
        return any(
            image not in self.seen[person] and not self._settled(image)
            for each in self._wanted.values()
            for image in each
        )

    def fresh(self, turn: Turn, person: int, barred: Collection[int] = ()) -> list[int]:
        """Images that nobody has been asked about, most useful first."""
        seen = self.seen[person]

        def usable() -> list[int]:
            return [
                i for i in self._fresh[1] if not (i in self._opened or i in seen or i in barred or self._settled(i))
            ]

        if not usable():
            self._fresh = turn, self._ranker(turn, {*seen, *barred})()
        return usable()

    def rank_ahead(self, turn: Turn, lock: AbstractContextManager[object]) -> None:
        """Top up the fresh images. That is slow, so this takes the `lock` itself, and only briefly."""
        with lock:
            left = sum(image not in self._opened for image in self._fresh[1])
            if self._ranking or (self._fresh[0] is turn and (left >= _AHEAD / 2 or len(self._fresh[1]) < _AHEAD)):
                return
            rank, self._ranking = self._ranker(turn, set()), True
        try:
            self._fresh = turn, rank()
        finally:
            self._ranking = False

    def _ranker(self, turn: Turn, barred: set[int]) -> Callable[[], list[int]]:
        answers, done = self._store.answers, barred | self._opened
        out = list({**self._wanted["grid"], **self._wanted["boxes"]})[-_VARIED_AGAINST:]

        def rank() -> list[int]:
            done.update(answers.skipped(), answers.images_since(turn.known.last_answer))
            return list(islice(turn.queue.order(out, done), _AHEAD))

        return rank

    def _settled(self, image: int) -> bool:
        return (labels := self._consensus.owners.get(image)) is not None and labels.answered >= self._names

    def _count(self, task: Task, least: int) -> None:
        for each in task.showings:
            if not each.check:
                self._asked[task.kind, each.image.id] += 1
                self._wanted[task.kind].setdefault(each.image.id, least)
                self._opened.add(each.image.id)
