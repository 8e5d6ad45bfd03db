"""The project's images, and the files where each can be found."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from boxhound.errors import NotFoundError, UnreadableImageError
from boxhound.images import read_bytes
from boxhound.store.database import Database

_COLUMNS = "id, sha256, name, width, height, downloaded"
# A file that was overwritten leaves its old image behind, which matters only if it was answered.
_LIVE = """(EXISTS (SELECT 1 FROM files WHERE image_id = images.id)
    OR EXISTS (SELECT 1 FROM answers WHERE image_id = images.id))"""


@dataclass(frozen=True)
class ImageRow:
    id: int
    sha256: str
    name: str
    width: int
    height: int
    downloaded: bool = False


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Images:
    def __init__(self, database: Database, folder: Path) -> None:
        self._db = database
        self._folder = folder

    def all(self, after: int = 0) -> list[ImageRow]:
        """In the order they were added, from the id after `after`."""
        sql = f"SELECT {_COLUMNS} FROM images WHERE id > ? AND {_LIVE} ORDER BY id"
        return [ImageRow(*row) for row in self._db.run(sql, after)]

    def count(self) -> int:
        return self._db.value(f"SELECT count(*) FROM images WHERE {_LIVE}")

    def last_id(self) -> int:
        return self._db.value("SELECT max(id) FROM images") or 0

    def find(self, sha256: str) -> ImageRow | None:
        rows = self._db.run(f"SELECT {_COLUMNS} FROM images WHERE sha256 = ?", sha256)
        return ImageRow(*rows[0]) if rows else None

    def get(self, sha256: str) -> ImageRow:
        if found := self.find(sha256):
            return found
        raise NotFoundError("This project has no such image. Add it first.")

    def add(self, sha256: str, name: str, width: int, height: int, downloaded: bool = False) -> ImageRow:
        with self._db.transaction():
            sql = "INSERT OR IGNORE INTO images (sha256, name, width, height, downloaded) VALUES (?, ?, ?, ?, ?)"
            self._db.run(sql, sha256, name, width, height, downloaded)
            return self.get(sha256)

    def link(self, image: ImageRow, path: Path, stat: os.stat_result) -> None:
        """Note that the file at `path` holds this image."""
        sql = "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)"
        self._db.run(sql, self._stored(path), image.id, stat.st_size, stat.st_mtime_ns)

    def unchanged(self, path: Path, stat: os.stat_result) -> ImageRow | None:
        """The image in this file, if the file is known and has not been touched since."""
        sql = f"SELECT {_COLUMNS} FROM images JOIN files ON id = image_id WHERE (path, size, modified_ns) = (?, ?, ?)"
        rows = self._db.run(sql, self._stored(path), stat.st_size, stat.st_mtime_ns)
        return ImageRow(*rows[0]) if rows else None

    def paths(self, image: ImageRow) -> list[Path]:
        sql = "SELECT path FROM files WHERE image_id = ? ORDER BY path"
        return [self._folder / path for (path,) in self._db.run(sql, image.id)]

    def all_paths(self) -> list[tuple[Path, ImageRow]]:
        sql = f"SELECT path, {_COLUMNS} FROM images JOIN files ON id = image_id ORDER BY path"
        return [(self._folder / path, ImageRow(*row)) for path, *row in self._db.run(sql)]

    def locate(self, image: ImageRow) -> Path | None:
        """A file that still holds the image. One changed since must never be shown under the old boxes."""
        for path in self.paths(image):
            with suppress(OSError, UnreadableImageError):
                if self.unchanged(path, path.stat()) or digest(read_bytes(path)) == image.sha256:
                    return path
        return None

    def read(self, image: ImageRow) -> bytes:
        if path := self.locate(image):
            return read_bytes(path)
        raise UnreadableImageError(f"{image.name} has been moved or changed. Add the folder where it is now.")

    def remember_folder(self, path: Path) -> None:
        self._db.run("INSERT OR IGNORE INTO folders VALUES (?)", self._stored(path))

    def folders(self) -> list[Path]:
        return [self._folder / path for (path,) in self._db.run("SELECT path FROM folders ORDER BY rowid")]

    def _stored(self, path: Path) -> str:
        # The file's own name is kept even if it is a link: label files know it by that.
        path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        return path.relative_to(self._folder).as_posix() if path.is_relative_to(self._folder) else str(path)
