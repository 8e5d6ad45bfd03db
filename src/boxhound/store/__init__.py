"""A project folder on disk."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from boxhound.errors import BoxhoundError
from boxhound.store.answers import Answers
from boxhound.store.classes import Classes
from boxhound.store.crawls import Crawls
from boxhound.store.database import Database
from boxhound.store.exports import Exports
from boxhound.store.fingerprints import Fingerprints
from boxhound.store.images import Images
from boxhound.store.links import Links
from boxhound.store.people import People
from boxhound.store.synsets import Synsets
from boxhound.store.tasks import Tasks

DATABASE = "boxhound.sqlite"
MOST_ENCODED = 10_000  # images that all get windows unasked: half an hour on two cores

_DOWNLOADS = "boxhound-downloads"
_CACHE_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n# Boxhound can rebuild everything in this folder.\n"


class Store:
    def __init__(
        self, folder: Path, create: bool = False, features: str = "pretrained", draft: Path | None = None
    ) -> None:
        self.is_draft = draft is not None
        self.folder = folder.expanduser().resolve()
        if not create and not self.exists(self.folder):
            raise BoxhoundError(
                f"There is no project in {self.folder}. Name one with -p, or start one with 'boxhound learn'."
            )
        if self.folder.is_file():
            raise BoxhoundError(f"{self.folder} is a file. Name a folder for the project.")
        self.folder.mkdir(parents=True, exist_ok=True)
        self.database = Database(draft or self.folder / DATABASE, features)
        self.uuid: str = self.database.value("SELECT uuid FROM project")
        self.features: str = self.database.value("SELECT features FROM project")
        self.classes = Classes(self.database)
        self.images = Images(self.database, self.folder)
        self.answers = Answers(self.database, self.classes)
        self.fingerprints = Fingerprints(self.database)
        self.links = Links(self.database, self.folder)
        self.crawls = Crawls(self.database)
        self.people = People(self.database)
        self.tasks = Tasks(self.database)
        self.synsets = Synsets(self.database)
        self.exports = Exports(self.database, self.answers)

    @contextmanager
    def draft(self) -> Iterator["Store"]:
        """The same images and features, with a copy of the database that is thrown away."""
        with tempfile.TemporaryDirectory(prefix="boxhound-") as scratch:
            self.database.copy_to(path := Path(scratch, DATABASE))
            copy = Store(self.folder, draft=path)
            with closing(copy.database):
                yield copy

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder.expanduser() / DATABASE).is_file()

    @property
    def revision(self) -> int:
        return self.database.value("SELECT revision FROM project")

    @property
    def selective(self) -> bool:
        """Whether only promising images get windows: by choice, or since there are so many."""
        return bool(self.database.value("SELECT selective FROM project")) or self.images.last_id() > MOST_ENCODED

    def become_selective(self) -> None:
        self.database.run("UPDATE project SET selective = 1")

    @property
    def own_images(self) -> Path:
        """Where images go that have no home of their own, such as those dropped on the page."""
        return self.folder / "boxhound-images"

    @property
    def downloads(self) -> Path:
        return self.folder / _DOWNLOADS

    def is_download(self, path: Path) -> bool:
        return path.parts[-3:-2] == (_DOWNLOADS,) and path.resolve().parents[1] == self.downloads.resolve()

    def cache(self, name: str) -> Path:
        """The path for a file that can be rebuilt."""
        tag = self.folder / "boxhound-cache" / "CACHEDIR.TAG"
        if not tag.exists():
            tag.parent.mkdir(exist_ok=True)
            tag.write_text(_CACHE_TAG, encoding="ascii")
        return tag.with_name(name)
