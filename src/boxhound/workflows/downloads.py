"""Fetch links into a project, and record what became of each."""

import asyncio
import random
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from urllib.parse import unquote

from PIL import Image

from boxhound.credits import Credit
from boxhound.files import plain_name, write_file
from boxhound.gather.background import Background
from boxhound.gather.client import AT_ONCE, Client
from boxhound.gather.download import Download, Downloader
from boxhound.gather.failures import FetchError
from boxhound.gather.settings import Settings
from boxhound.images import SUFFIXES
from boxhound.outcomes import Outcome
from boxhound.parallel import Progress, silent
from boxhound.store import Store
from boxhound.store.images import digest
from boxhound.store.links import Link

_LOOK_AHEAD = 16  # links under way for each connection, so that a slow host holds up only its own


@dataclass
class _Fetched:
    link: Link
    result: Download | FetchError
    saved: asyncio.Future[Path | None] = field(default_factory=asyncio.Future)


class Downloads:
    def __init__(self, store: Store, client: Client) -> None:
        self.client = client
        self._store = store
        self._downloader = Downloader(client)
        self._unsaved: asyncio.Queue[_Fetched] = asyncio.Queue()

    async def fetch(self, link: Link) -> Path | None:
        """The new file, if there is one. Either way, the outcome is on disk."""
        try:
            fetched = _Fetched(link, await self._downloader.fetch(link.credit.url, link.credit.source))
        except FetchError as error:
            fetched = _Fetched(link, error)
        self._unsaved.put_nowait(fetched)
        return await fetched.saved

    async def keep_saving(self) -> None:
        """Whatever arrives during one commit shares the next, since each waits for the disk."""
        while True:
            batch = [await self._unsaved.get()]
            batch += [self._unsaved.get_nowait() for _ in range(self._unsaved.qsize())]
            paths = await asyncio.to_thread(self._save_all, batch, self.client.pauses())
            for fetched, path in zip(batch, paths, strict=True):
                if not fetched.saved.cancelled():
                    fetched.saved.set_result(path)

    def _save_all(self, batch: Sequence[_Fetched], pauses: dict[str, float]) -> list[Path | None]:
        with self._store.database.transaction():
            self._store.crawls.save_pauses(pauses)
            return [self._save(each.link, each.result) for each in batch]

    def _save(self, link: Link, result: Download | FetchError) -> Path | None:
        links = self._store.links
        if isinstance(result, FetchError):
            links.settle(link, result.outcome, str(result))
            return None
        sha256 = digest(result.content)
        if links.has_content(sha256) or ((old := self._store.images.find(sha256)) and not old.downloaded):
            links.settle(link, Outcome.COPY, "the project has the same file", sha256)
            return None
        path = self._store.downloads / sha256[:16] / _file_name(link.credit.url, result.format)
        write_file(path, result.content)
        links.settle(link, Outcome.DOWNLOADED, "", sha256, path)
        return path


@asynccontextmanager
async def downloading(store: Store, settings: Settings) -> AsyncIterator[Downloads]:
    async with Client(settings, store.crawls.pauses()) as client, asyncio.TaskGroup() as group:
        downloads = Downloads(store, client)
        saver = group.create_task(downloads.keep_saving())
        try:
            yield downloads
        finally:
            saver.cancel()
            store.crawls.save_pauses(client.pauses())


def download_list(store: Store, credits: Sequence[Credit], settings: Settings, progress: Progress = silent) -> None:
    """Fetch those that are not settled yet."""
    links: list[Link] = []
    for start in range(0, len(credits), 5000):  # others may need the database meanwhile
        with store.database.transaction():
            links += filter(None, map(store.links.add, credits[start : start + 5000]))
    random.Random(0).shuffle(links)  # lists are often sorted by host
    waiting, done = iter(links), count(1)

    async def work(downloads: Downloads) -> None:
        for link in waiting:
            await downloads.fetch(link)
            progress("Downloading", next(done), len(links))

    async def run() -> None:
        async with downloading(store, settings) as downloads, asyncio.TaskGroup() as group:
            for _ in range(min(len(links), _LOOK_AHEAD * (settings.concurrency or AT_ONCE))):
                group.create_task(work(downloads))

    Background(run()).result()


def _file_name(url: str, format: str) -> str:
    """The URL's own, so that label files can name it, with a suffix that tells the truth."""
    stem, suffix = plain_name(unquote(url.partition("#")[0].partition("?")[0].rpartition("/")[2]))
    format = "JPEG" if format == "MPO" else format
    fitting = [each for each, name in Image.registered_extensions().items() if name == format and each in SUFFIXES]
    return stem + (suffix if suffix.lower() in fitting else ".jpg" if format == "JPEG" else fitting[0])
