"""Keep each synset supplied with candidates from the web."""

import asyncio
from collections.abc import Callable, Sequence

from boxhound.errors import BoxhoundError
from boxhound.gather.failures import FetchError
from boxhound.gather.plan import Plan
from boxhound.gather.settings import Settings
from boxhound.gather.sources.base import Source
from boxhound.store.links import Link
from boxhound.words.queries import Role
from boxhound.workflows.collecting.cases import Case
from boxhound.workflows.collecting.polls import Polls
from boxhound.workflows.downloads import Downloads, downloading
from boxhound.workflows.ingest import add_files
from boxhound.workflows.lane import Lane
from boxhound.workflows.pool import Pool

_AT_ONCE = 100  # links
_MOST_MISSES = 300  # links in a row that bring nothing new
_REST = 0.2  # seconds


class Gatherer:
    def __init__(
        self, pool: Pool, plan: Plan, sources: Sequence[Source], settings: Settings, tell: Callable[[str], None]
    ) -> None:
        self._pool, self._plan, self._sources, self._settings, self._tell = pool, plan, sources, settings, tell
        self._taken: set[int] = set()

    async def run(self, polls: Polls, keep_on: bool) -> None:
        """Until no synset is short of candidates, or else until it is stopped. It raises if every source fails."""
        store = self._pool.store
        try:
            async with downloading(store, self._settings) as downloads:
                lanes = [Lane(store, downloads.client, each, self._plan, self._taken) for each in self._sources]
                while (hungry := await asyncio.to_thread(polls.hungry)) or keep_on:
                    await (self._feed(polls, *hungry, lanes, downloads) if hungry else asyncio.sleep(_REST))
        finally:
            polls.gathering = False

    async def _feed(self, polls: Polls, case: Case, wanted: int, lanes: list[Lane], downloads: Downloads) -> None:
        # Each query starts with one source, since some allow few calls a day.
        searches = [
            (lane, query.words)
            for shift in range(len(lanes))
            for at, query in enumerate(case.queries)
            if not (lane := lanes[(at + shift) % len(lanes)]).source.by_name_only
            or (query.is_name or query.role == Role.NAME)
        ]
        misses = 0
        while searches and misses < _MOST_MISSES and (have := len(case.ids)) < wanted:
            links: list[Link] = []
            while searches and len(links) < min(wanted - have, _AT_ONCE):
                for search in searches[: max(len(case.queries), len(lanes))]:
                    if link := await self._next_link(*search):
                        links.append(link)
                    else:
                        searches.remove(search)
            await asyncio.gather(*map(downloads.fetch, links))
            await asyncio.to_thread(add_files, self._pool, self._pool.store.links.unencoded(), windows=False)
            await asyncio.to_thread(polls.follow, case)
            misses = 0 if len(case.ids) > have else misses + len(links)
        if all(lane.failure for lane in lanes):
            failures = "".join(f"{lane.source.title} failed: {lane.failure}. " for lane in lanes)
            raise BoxhoundError(f"{failures}Check the network, and run it again to resume.")
        case.exhausted = len(case.ids) < wanted

    async def _next_link(self, lane: Lane, words: str) -> Link | None:
        try:
            while not lane.stocked(words) and lane.has_pages(words):
                await lane.turn_page(words)
        except FetchError as error:
            lane.failure = error
            self._tell(f"{lane.source.title} stopped: {error}.")
        return lane.take(words)
