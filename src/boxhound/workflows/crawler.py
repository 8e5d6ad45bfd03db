"""Start and stop crawls beside a live loop, and keep what they have to tell."""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from boxhound.errors import BoxhoundError, first_cause
from boxhound.gather.background import Background
from boxhound.gather.plan import Plan
from boxhound.gather.settings import Settings
from boxhound.gather.sources import SOURCES
from boxhound.gather.sources.base import Source
from boxhound.parallel import Progress
from boxhound.store import Store
from boxhound.workflows.crawl import Crawl
from boxhound.workflows.ingest import add_files
from boxhound.workflows.live import LiveLoop
from boxhound.workflows.pool import Pool

_log = logging.getLogger(__name__)

_FIRST_ANSWER_SECONDS = 10


@dataclass(frozen=True)
class Crawled:
    added: int  # by this run
    images: int  # that searches have brought in all; the next two are totals too
    links: dict[str, int]  # by outcome
    queries: dict[str, int]  # the images that each brought
    notices: list[str]
    ambiguous: list[str]  # classes that were searched for by name alone, for want of a sense


def saved_plan(store: Store) -> Plan | None:
    return Plan.from_json(text) if (text := store.crawls.plan()) else None


def usable_sources(plan: Plan, settings: Settings) -> tuple[list[Source], list[str]]:
    """With what the user must be told: why any is left out, and on what terms the others serve."""
    for name in set(plan.sources) - SOURCES.keys():
        raise BoxhoundError(f'There is no source "{name}". Choose from: {", ".join(SOURCES)}.')
    named = [SOURCES[name] for name in plan.sources] or [each for each in SOURCES.values() if each.by_default]
    obstacles = {each: each.obstacle(plan, settings) for each in named}
    notices = [f"{each.title} is left out: {why}." for each, why in obstacles.items() if why]
    if not (usable := [each for each in named if not obstacles[each]]):
        raise BoxhoundError(f"There is no source to search. {' '.join(notices)}")
    return usable, notices + [each.terms for each in usable if each.terms]


def crawl(pool: Pool, plan: Plan, settings: Settings, tell: Callable[[str], None], progress: Progress) -> Crawled:
    """A crawl with nobody labelling. The loop runs all the same, since its detector tells which queries yield."""
    add_files(pool, pool.store.links.unencoded(), progress)
    live = LiveLoop(pool, progress=progress)
    with Crawler(live, settings, tell) as crawler:
        crawler.start(plan)
        crawler.wait_for_a_source()
        live.load_models()
        with live:
            return crawler.finish()


class Crawler:
    """A context manager. `tell` hears each notice, but only once a source has answered: no network is one error."""

    def __init__(self, live: LiveLoop, settings: Settings, tell: Callable[[str], None] = lambda notice: None) -> None:
        self.settings = settings
        self.notices: list[str] = []
        self.error = ""
        self._live, self._store, self._tell = live, live.store, tell
        self._crawl: Crawl | None = None
        self._work: Background[None] | None = None
        self._decided = threading.Event()
        self._before = 0
        self._lock = threading.RLock()

    def __enter__(self) -> "Crawler":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        return bool(self._work and self._work.running)

    @property
    def ambiguous(self) -> list[int]:
        """The ids of the classes whose sense the user has yet to pick."""
        unpicked = {each.id for each in self._store.classes.all() if not each.sense}
        return [each for each in self._crawl.wording.ambiguous if each in unpicked] if self._crawl else []

    def start(self, plan: Plan) -> None:
        """It takes the place of any crawl under way."""
        self._store.classes.required()
        with self._lock:
            sources, notices = usable_sources(plan, self.settings)
            self.stop()
            self.error, self._before = "", self._store.links.crawled()
            self._decided = threading.Event()
            if self._before >= plan.count:
                self.notices = []
                self._store.crawls.save_plan(plan.to_json())
                self._decided.set()
            else:
                self.notices = notices
                self._work = Background(self._run(plan, sources, notices, self._decided))

    def wait_for_a_source(self) -> None:
        """Raises if the crawl fails at once, as it does with no network."""
        if self._decided.wait(_FIRST_ANSWER_SECONDS) and self.error:
            raise BoxhoundError(self.error)

    def finish(self) -> Crawled:
        if self._work:
            self._work.result()
        if self.error:
            raise BoxhoundError(self.error)
        store, names = self._store, self._store.classes.names_by_id()
        have, ambiguous = store.links.crawled(), [names[each] for each in self.ambiguous]
        counts, words = store.links.counts(), store.crawls.images_by_words()
        return Crawled(max(0, have - self._before), have, counts, words, self.notices, ambiguous)

    def stop(self) -> None:
        with self._lock:
            if self._work:
                self._work.stop()
                self._work = None

    async def _run(self, plan: Plan, sources: list[Source], notices: list[str], decided: threading.Event) -> None:
        loop = asyncio.get_running_loop()

        def note(notice: str) -> None:
            notices.append(notice)
            if decided.is_set():
                self._tell(notice)

        def note_from_any_thread(notice: str) -> None:
            with suppress(RuntimeError):  # the crawl is over
                loop.call_soon_threadsafe(note, notice)

        def begun() -> None:
            if not decided.is_set():
                self._store.crawls.save_plan(plan.to_json())
                for notice in notices:
                    self._tell(notice)
                decided.set()

        try:
            self._crawl = Crawl(self._live, plan, self.settings, note_from_any_thread, begun)
            await self._crawl.run(sources)
        except Exception as raised:
            error = first_cause(raised)
            if not isinstance(error, BoxhoundError | OSError):
                _log.error("The crawl failed", exc_info=error)
            self.error = str(error) or repr(error)
            notices.clear()
        finally:
            decided.set()
