"""One source's part in a crawl: its searches, and the links that they have found."""

from collections import deque
from dataclasses import dataclass

from boxhound.gather.client import Client
from boxhound.gather.failures import FetchError
from boxhound.gather.plan import Plan
from boxhound.gather.searching import search
from boxhound.gather.sources.base import Cursor, Source
from boxhound.store import Store
from boxhound.store.links import Link

_MOST_BARREN_PAGES = 60  # in a row, with nothing new; slicing by date passes through some


@dataclass
class _Search:
    id: int
    cursor: Cursor | None
    links: deque[Link]
    barren: int = 0


class Lane:
    """`taken` has the ids of the links that any lane has handed out in this run."""

    def __init__(self, store: Store, client: Client, source: Source, plan: Plan, taken: set[int]) -> None:
        self.source = source
        self.answered = False
        self.failure: FetchError | None = None  # that ended its searching
        self.under_way = 0  # images being downloaded or encoded
        self.misses = 0  # downloads in a row that came to nothing
        self._store, self._client, self._plan, self._taken = store, client, plan, taken
        self._searches: dict[str, _Search] = {}

    def stocked(self, words: str) -> bool:
        links = self._search(words).links
        while links and links[0].id in self._taken:
            links.popleft()
        return bool(links)

    def has_pages(self, words: str) -> bool:
        found = self._search(words)
        return not self.failure and found.cursor is not None and found.barren < _MOST_BARREN_PAGES

    def take(self, words: str) -> Link | None:
        if not self.stocked(words):
            return None
        self._taken.add((link := self._search(words).links.popleft()).id)
        return link

    async def turn_page(self, words: str) -> None:
        """A page and the cursor after it are saved together, so neither is lost."""
        found = self._search(words)
        if found.cursor is None or self.failure:
            return
        page = await search(self._client, self.source, words, self._plan, found.cursor)
        with self._store.database.transaction():
            links = [self._store.links.add(each, found.id, self._plan.allows(each.licence)) for each in page.credits]
            allowed = (each for each in page.credits if self._plan.allows(each.licence))
            self._store.links.note_finds(found.id, allowed)
            self._store.crawls.advance(found.id, page.cursor)
        found.links.extend(link for link in links if link and link.id not in self._taken)
        found.cursor, found.barren, self.answered = page.cursor, 0 if found.links else found.barren + 1, True

    def _search(self, words: str) -> _Search:
        if words not in self._searches:
            number, cursor = self._store.crawls.search(self.source.name, words, self._plan.filters)
            # The filter is applied again, since a link can pass from one search to another.
            links = (link for link in self._store.links.pending(number) if self._plan.allows(link.credit.licence))
            self._searches[words] = _Search(number, cursor, deque(links))
        return self._searches[words]
