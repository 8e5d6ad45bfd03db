"""One run of a crawl. Each source searches, downloads and feeds the live loop at its own pace."""

import asyncio
from collections.abc import Callable, Sequence

from boxhound.errors import BoxhoundError
from boxhound.gather.failures import FetchError, UnreachableError
from boxhound.gather.plan import Plan
from boxhound.gather.settings import Settings
from boxhound.gather.sources.base import Source
from boxhound.outcomes import Outcome
from boxhound.parallel import WORKERS
from boxhound.store.links import Link
from boxhound.words.budget import Budget
from boxhound.words.queries import Query, Role
from boxhound.workflows.downloads import Downloads, downloading
from boxhound.workflows.lane import Lane
from boxhound.workflows.live import GATHERING, LiveLoop
from boxhound.workflows.wording import Wording
from boxhound.workflows.yields import measure_yields

# Images under way for each source. It keeps the encoder busy; any more would be chosen on older evidence.
_UNDER_WAY = max(12, 3 * WORKERS)
_BEFORE_WORDNET = 16  # images
_MOST_MISSES = 40  # downloads in a row that fail
_PAGE_SECONDS = 2  # while a slower page is on its way, the links in hand are used
_TICK = 0.05


class Crawl:
    """`begun` is called once a source has answered. `tell` hears why each one ends."""

    def __init__(
        self, live: LiveLoop, plan: Plan, settings: Settings, tell: Callable[[str], None], begun: Callable[[], None]
    ) -> None:
        self.plan = plan
        self.have = live.store.links.crawled()
        self.wording = Wording(live.store, settings, tell)
        self._live, self._store, self._settings, self._tell, self._begun = live, live.store, settings, tell, begun
        self._budget = Budget()
        self._taken: set[int] = set()
        self._downloading = 0
        self._lanes: list[Lane] = []

    async def run(self, sources: Sequence[Source]) -> None:
        """Raises `BoxhoundError` if no source answers at all."""
        self._budget.spent.update(self._store.crawls.images_by_words())
        self.wording.refresh()
        try:
            async with downloading(self._store, self._settings) as downloads, asyncio.TaskGroup() as group:
                watcher = group.create_task(self._watch())
                self._lanes = [Lane(self._store, downloads.client, each, self.plan, self._taken) for each in sources]
                await asyncio.wait([group.create_task(self._drive(lane, downloads)) for lane in self._lanes])
                watcher.cancel()
        finally:
            if self._taken:
                self._live.report(GATHERING, self.have, self.have)
        if not self._taken and all(lane.failure and not lane.answered for lane in self._lanes):
            failures = {lane.source.title: lane.failure for lane in self._lanes}
            if all(isinstance(error, UnreachableError) for error in failures.values()):
                problem = f"Could not reach {' or '.join(failures)}. Check the network"
            else:
                problem = "".join(f"{title} failed: {error}. " for title, error in failures.items()) + "Try again"
            raise BoxhoundError(f"{problem}, or use your own images: boxhound learn --images FOLDER")
        self._begun()

    async def _watch(self) -> None:
        turn = None
        while True:
            await asyncio.sleep(0.25)
            await asyncio.to_thread(self.wording.refresh)
            if self._taken:
                self._report()
            # WordNet takes a core for a while, which the first images need more.
            latest, idle = self._live.current(), self._taken and not any(lane.under_way for lane in self._lanes)
            if (latest and len(latest.images) >= _BEFORE_WORDNET / 2) or idle:
                self.wording.load()
            if latest and latest is not turn:
                turn = latest
                self._budget.yields = await asyncio.to_thread(measure_yields, self._store, turn, self.wording.queries)

    async def _drive(self, lane: Lane, downloads: Downloads) -> None:
        paging: asyncio.Task[None] | None = None
        query: Query | None = None
        async with asyncio.TaskGroup() as group:
            while self.have < self.plan.count or any(each.under_way for each in self._lanes):
                if lane.misses >= _MOST_MISSES:
                    self._tell(f"{lane.source.title} stopped: its last {lane.misses} images could not be had.")
                    break
                paging = paging if paging and not paging.done() else None
                if lane.under_way >= _UNDER_WAY or not self._has_room():
                    await asyncio.sleep(_TICK)
                elif not (query := query or self._choose(lane, may_search=not paging)):
                    if not paging and (lane.failure or not self.wording.loading):
                        if not lane.failure:
                            self._tell(f"{lane.source.title} has no more results.")
                        break
                    if not paging:
                        self.wording.load()
                    await asyncio.sleep(_TICK)
                elif link := lane.take(query.words):
                    self._budget.spent[query.words] += 1
                    self._downloading, lane.under_way = self._downloading + 1, lane.under_way + 1
                    group.create_task(self._bring(lane, link, query, downloads))
                    self._begun()
                    self._report()
                    query = None
                else:
                    paging = paging or group.create_task(self._turn_page(lane, query))
                    await asyncio.wait([paging], timeout=_PAGE_SECONDS)
                    query = query if lane.stocked(query.words) else None
            if paging:
                paging.cancel()

    def _report(self) -> None:
        self._live.report(GATHERING, min(self.have, self.plan.count - 1), self.plan.count)

    def _has_room(self) -> bool:
        early = self.wording.loading and len(self._taken) >= min(_BEFORE_WORDNET, self.plan.count / 3)
        return not early and self.have + self._downloading < self.plan.count

    def _choose(self, lane: Lane, may_search: bool) -> Query | None:
        queries = self.wording.queries
        usable = [
            (owner, query)
            for owner, each in queries.items()
            for query in each
            if query.is_name or query.role == Role.NAME or not lane.source.by_name_only
            if lane.stocked(query.words) or (may_search and lane.has_pages(query.words))
        ]
        return self._budget.choose(queries, usable)

    async def _turn_page(self, lane: Lane, query: Query) -> None:
        try:
            await lane.turn_page(query.words)
        except FetchError as error:
            lane.failure = error
            self._tell(f"{lane.source.title} stopped: {error}.")
        else:
            self._budget.barren[query.words] += not lane.stocked(query.words)

    async def _bring(self, lane: Lane, link: Link, query: Query, downloads: Downloads) -> None:
        links = self._store.links
        path = await downloads.fetch(link)
        self.have, self._downloading = links.crawled(), self._downloading - 1
        if path:
            self._live.add([path])
            while (busy := self._live.encoding) and links.outcome(link) == Outcome.DOWNLOADED:
                await asyncio.sleep(2 * _TICK)
            if not busy and links.outcome(link) == Outcome.DOWNLOADED:
                raise BoxhoundError(self._live.errors.get("encoding", "The downloads could not be encoded."))
            self.have = links.crawled()
        outcome = links.outcome(link)
        self._budget.spent[query.words] -= outcome != Outcome.ADDED
        lane.misses = 0 if outcome in (Outcome.ADDED, Outcome.COPY) else lane.misses + 1
        lane.under_way -= 1
