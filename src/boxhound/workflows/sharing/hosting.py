"""A shared project while it is served: the desk, and a thread that keeps merging its answers."""

import gc
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from time import perf_counter
from typing import Any

from boxhound.errors import BoxhoundError
from boxhound.formats.pictures import colour
from boxhound.gather.settings import Settings
from boxhound.parallel import single_threaded_blas
from boxhound.store import Store
from boxhound.store.people import Invitation, Worker
from boxhound.store.tasks import Task
from boxhound.workflows.live import LiveLoop
from boxhound.workflows.sharing.briefing import Briefing
from boxhound.workflows.sharing.consensus import only_one
from boxhound.workflows.sharing.desk import Desk
from boxhound.workflows.sharing.leases import QUIZ

_LEAST_REST = 0.4  # seconds between merges
_REST_FOR_WORK = 4
_SWITCH_SECONDS = 0.0001


class Hosting:
    """It is a `Venue`."""

    def __init__(self, live: LiveLoop, store: Store, settings: Settings, address: str, new_owner_key: bool) -> None:
        self.store, self.address = store, address
        self.reader = Store(store.folder)
        self.owner_key = store.people.owner_key(new_owner_key)
        store.people.set_address(address)
        self.desk = Desk(store, live.pool)
        self.briefing = Briefing(store, self.desk.consensus, settings)
        self._live = live

    def brief(self, worker: Worker, invitation: Invitation) -> dict[str, Any]:
        classes = [
            {"id": each.id, "name": each.name, "description": each.description, "colour": colour(at)}
            | self.briefing.about(each)
            for at, each in enumerate(self.store.classes.all())
        ]
        quiz = [] if worker.quiz_passed else self.briefing.quiz(worker.id)
        return {"task": invitation.task, "classes": classes, "quiz": quiz}

    def mark_quiz(self, worker: Worker, chosen: Mapping[int, str]) -> list[int]:
        wrong = self.briefing.mistakes(worker.id, chosen)
        if not worker.quiz_passed:
            self.store.people.update(worker.id, quiz_passed=not wrong, quiz_failures=worker.quiz_failures + bool(wrong))
        return wrong

    def next_task(self, worker: Worker, invitation: Invitation) -> Task | str:
        if not (worker.quiz_passed or worker.done) and self.briefing.quiz(worker.id):
            return QUIZ
        return self.desk.next_task(worker, invitation, self._live.current(self.reader))

    def asked(self, task: Task) -> list[int]:
        return [each.id for each in self.store.classes.all() if each.id in task.classes]

    def keep_merging(self, stopping: threading.Event) -> None:
        rest = _LEAST_REST
        while not stopping.wait(rest):
            start = perf_counter()
            self._live.attempt("merging", self._merge)
            rest = max(_LEAST_REST, _REST_FOR_WORK * (perf_counter() - start))

    def _merge(self) -> None:
        if self.desk.review():
            self._live.wake()


@contextmanager
def hosting(live: LiveLoop, settings: Settings, address: str, new_owner_key: bool = False) -> Iterator[Hosting]:
    store = Store(live.store.folder)  # a connection of its own, so that no worker waits for the trainer's reads
    with closing(store.database), only_one(store) as alone, single_threaded_blas():
        if not alone:
            raise BoxhoundError("This project is being shared already. Stop that server first.")
        host, stopping = Hosting(live, store, settings, address, new_owner_key), threading.Event()
        # A request gives up the interpreter at every query, and by default waits 5 ms for a busy thread to return it.
        sys.setswitchinterval(_SWITCH_SECONDS)
        live.make_way()
        (merger := threading.Thread(target=host.keep_merging, args=[stopping], daemon=True)).start()
        try:
            host.briefing.wait()
            gc.freeze()  # a full collection would stop every request to walk all the loaded libraries
            yield host
        finally:
            stopping.set()
            merger.join()
            host.reader.database.close()
        host.desk.consensus.weigh()
        host.desk.consensus.publish()  # nobody is left to ask
