"""The loop, kept running behind a person who is labelling: threads add images, encode promising ones, and retrain."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from time import perf_counter, sleep

from boxhound.errors import BoxhoundError, StorageError
from boxhound.parallel import Progress, silent
from boxhound.store import Store
from boxhound.store.images import ImageRow
from boxhound.workflows.added import Added
from boxhound.workflows.ingest import CHECKING, add_files
from boxhound.workflows.loop import Loop, Turn
from boxhound.workflows.pool import TILING, Pool
from boxhound.workflows.refining import Refiner
from boxhound.workflows.training import stamp

_log = logging.getLogger(__name__)

GATHERING = "Gathering"

_POLL_SECONDS = 1.0  # for changes made by another process
_LONGEST_REST = 5
_LONGEST_CALIBRATION = 30
_CHECKING_REST = 0.02  # seconds, after each batch of files
_NICE = 10
_READY_FOR_A_CROWD = 1000  # images with windows
_GLANCES_PER_TURN = 256
_ENOUGH_TO_CHOOSE = 8
_ENOUGH_FROM_A_SEARCH = 3  # its first results are its best


class _Stopped(BaseException):
    """Unwinds a worker. Not an `Exception`, so that nothing on the way mistakes it for a fault."""


class LiveLoop:
    """Use it as a context manager. Nothing here waits for training, except `settled`."""

    def __init__(self, pool: Pool, strategy: str = "uncertainty", progress: Progress = silent) -> None:
        self.pool = pool
        self.store = pool.store
        self.turn: Turn | None = None
        self.turns = 0  # that changed the model
        self.turn_seconds = 0.0
        self._rest = 0.0  # after a turn, as a share of the time that it took
        self.unreadable: dict[str, str] = {}
        self.errors: dict[str, str] = {}  # the latest, by the work that failed

        self._show = progress
        self._stages: dict[str, tuple[int, int]] = {}
        self._loop = Loop(pool, strategy, progress=self._progress, live=True)
        self._waiting: list[Iterable[Path]] = []
        self._refiner = Refiner(self._loop, self._progress)
        self._encoding = False
        self._seen: object = None
        self._changed = threading.Condition()
        self._stopping = False
        self._idle = threading.Event()  # no turn is under way
        works = self._encode, self._refine, self._train
        self._threads = [threading.Thread(target=self._run, args=[work], daemon=True) for work in works]

    def __enter__(self) -> "LiveLoop":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self.wake()
        for thread in self._threads:
            thread.join(10)

    @property
    def encoding(self) -> bool:
        # In this order: files leave the first only once the second is set.
        return bool(self._waiting) or self._encoding or bool(self._refiner.promising)

    @property
    def activity(self) -> tuple[str, int, int] | None:
        """The work that began last, and how far it has come."""
        return next(((stage, *steps) for stage, steps in reversed(self._stages.copy().items())), None)

    @property
    def _gathering(self) -> bool:
        return GATHERING in self._stages

    def make_way(self) -> None:
        """For a crowd, whose labels never stop coming, and whose requests need the cores too. Call it once started."""
        self._rest, self._loop.promoter.least_ready = 1, _READY_FOR_A_CROWD
        if sys.platform == "linux":  # where a thread has a priority of its own, and hands it on to those it starts
            for thread in filter(None, (each.native_id for each in self._threads)):
                os.setpriority(os.PRIO_PROCESS, thread, max(_NICE, os.getpriority(os.PRIO_PROCESS, thread)))

    def report(self, stage: str, done: int, total: int) -> None:
        """A `Progress` for both the page and the terminal."""
        self._stages[stage] = done, total
        if done >= total:
            self._stages.pop(stage, None)
        self._show(stage, done, total)

    def load_models(self) -> None:
        """Fetch and start the networks. Called before starting, a failure is raised, and not only shown."""
        self.pool.method.load(self.store.classes.all(), self._progress)
        self.pool.method.descriptor.load(self._progress)

    def add(self, files: Iterable[Path]) -> None:
        """The files are listed on another thread."""
        with self._changed:
            self._waiting.append(files)
            self._changed.notify_all()

    def wake(self) -> None:
        """Say that answers or classes have changed."""
        with self._changed:
            self._changed.notify_all()

    def current(self, store: Store | None = None) -> Turn | None:
        """The latest turn, if it is for the classes that the project has now. Another `store` never waits for ours."""
        turn = self.turn
        return turn if turn and list(turn.known.classes) == (store or self.store).classes.all() else None

    def is_settled(self) -> bool:
        return self.turn is not None and self.turn.known.stamp == stamp(self.store)

    def settled(self, timeout: float = 300) -> Turn:
        """Wait for a model that has learned from every answer so far."""
        self.store.classes.required()
        wanted = self.store.revision

        def ready() -> bool:
            return self.turn is not None and self.turn.known.revision >= wanted

        with self._changed:
            self._changed.notify_all()
            self._changed.wait_for(lambda: ready() or "training" in self.errors or self._stopping, timeout)
        if self.turn is None or not ready():
            raise StorageError(self.errors.get("training", "The detector is still training. Try again in a moment."))
        return self.turn

    def calibrated(self) -> Turn:
        """As `settled`, and it waits a little for the scores to become chances too."""
        turn = self.settled()
        if not self._loop.trainer.finished(turn.known):
            self._idle.wait(_LONGEST_CALIBRATION)
        return self.turn or turn

    def next_images(self, turn: Turn, count: int, taken: Collection[int], skipped_too: bool = False) -> list[ImageRow]:
        """The next to ask about, besides those `taken` already and those answered since the turn."""
        enough = _ENOUGH_FROM_A_SEARCH if self._gathering else _ENOUGH_TO_CHOOSE
        if self.encoding and len(turn.images) < enough:
            return []
        answers = self.store.answers
        order = turn.order(
            {*taken, *answers.images_since(turn.known.last_answer)}, () if skipped_too else answers.skipped()
        )
        return list(islice(filter(self._showable, order), count))

    def _showable(self, image: ImageRow) -> bool:
        if not (present := bool(self.store.images.locate(image))):
            self.unreadable[image.name] = "it has been moved or changed; add the folder where it is now"
        return present

    def _run(self, work: Callable[[], None]) -> None:
        with suppress(_Stopped):
            work()

    def _encode(self) -> None:
        self.attempt("encoding", self.load_models)
        while True:
            self._wait_for(lambda: self._waiting)
            with self._changed:
                self._encoding, waiting, self._waiting = True, self._waiting, []
            self.attempt("encoding", partial(self._add, waiting))
            self._encoding = False
            self.wake()

    def _add(self, waiting: list[Iterable[Path]]) -> None:
        def progress(stage: str, done: int, total: int) -> None:
            self._progress(stage, done, total, quiet)
            # Checking holds the interpreter, which training and requests need more.
            if stage == CHECKING and self.store.images.last_id():
                sleep(_CHECKING_REST)
                self._idle.wait(_LONGEST_REST)

        # A crawl hands over a few files at a time, and shows its own progress.
        quiet = self._gathering and all(
            isinstance(each, list) and all(map(self.store.is_download, each)) for each in waiting
        )
        add_files(self.pool, chain.from_iterable(waiting), progress, Added(unreadable=self.unreadable))

    def _refine(self) -> None:
        """A small pool's tiles wait until all of its images are in. A selective pool's might never get their turn."""

        def may_tile() -> bool:
            return bool(refiner.untiled) and (self._loop.trainer.selective or not self.encoding)

        refiner = self._refiner
        while True:
            self._wait_for(lambda: refiner.promising or may_tile())
            if refiner.promising:
                self._idle.wait(_LONGEST_REST)  # an answer's turn needs the cores more
                self.attempt("encoding promising images", refiner.promote)
            if may_tile():
                self.attempt("tiling", refiner.tile)
            self.wake()

    def _train(self) -> None:
        def now() -> object:
            # Glances come fast, and matter only to the choice of promising images.
            last = self.store.images.last_id()
            added = last // _GLANCES_PER_TURN if self.store.selective and last > _GLANCES_PER_TURN else last
            return stamp(self.store), added, len(self.pool.records), self.encoding, self.pool.tiled

        def turn() -> None:
            start, before = perf_counter(), self.turn
            after = self._loop.turn()
            self._refiner.plan_windows(after)  # first, or the page would take an empty queue for the end
            self.turn = after
            if before is None or before.model is not after.model:
                self.turns, self.turn_seconds = self.turns + 1, perf_counter() - start
            self._refiner.plan_tiles(after)
            if not self._refiner.untiled:
                self._stages.pop(TILING, None)
            self.wake()
            if now() == self._seen or self._rest:  # nobody is waiting; or a crowd is, and always will be
                self.turn = self._loop.finish()

        while True:
            self._wait_for(lambda: now() != self._seen)
            self._seen = now()
            start = perf_counter()
            if self.store.classes.all():
                self._idle.clear()
                self.attempt("training", turn)
            self._idle.set()
            self.wake()
            with self._changed:
                self._changed.wait_for(
                    lambda: self._stopping, min(self._rest * (perf_counter() - start), _LONGEST_REST)
                )

    def _wait_for(self, condition: Callable[[], object]) -> None:
        with self._changed:
            while not self._stopping and not condition():
                self._changed.wait(_POLL_SECONDS)
        if self._stopping:
            raise _Stopped

    def attempt(self, name: str, work: Callable[[], object]) -> None:
        """A failure is shown, and the thread lives on: answers must still be saved."""
        try:
            work()
            self.errors.pop(name, None)
        except Exception as error:
            expected = isinstance(error, BoxhoundError | OSError)
            message = str(error) if expected else f"{name.capitalize()} failed: {error!r}"
            if self.errors.get(name) != message:
                _log.error("%s", message, exc_info=not expected)
            self.errors[name] = message
            self._stages.clear()  # those still under way come back at their next step

    def _progress(self, stage: str, done: int, total: int, quiet: bool = False) -> None:
        if self._stopping:
            raise _Stopped
        if not (quiet and stage == "Encoding"):
            self.report(stage, done, total)
        if done in (_ENOUGH_FROM_A_SEARCH, _ENOUGH_TO_CHOOSE):
            self.wake()
