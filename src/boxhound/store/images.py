"""The project's images, and the files where each can be found."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from boxhound.errors import NotFoundError, UnreadableImageError
from boxhound.images import read_bytes
from boxhound.parallel import batched
from boxhound.store.database import AMONG, Database, listed

_COLUMNS = "id, sha256, name, width, height, downloaded"
# A file that was overwritten leaves its old image behind, which matters only if it was answered.
_LEFT_BEHIND = """SELECT image_id FROM overwritten AS old
    WHERE NOT EXISTS (SELECT 1 FROM files WHERE image_id = old.image_id)
    AND NOT EXISTS (SELECT 1 FROM answers WHERE image_id = old.image_id)"""
_LIVE = f"id NOT IN ({_LEFT_BEHIND})"

_AT_ONCE = 256  # rows

Ids = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class ImageRow:
    id: int
    sha256: str
    name: str
    width: int
    height: int
    downloaded: bool = False

    @property
    def stamp(self) -> int:
        return int(self.sha256[:16], 16)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Images:
    def __init__(self, database: Database, folder: Path) -> None:
        self._db = database
        self._folder = folder

    def all(self, after: int = 0, limit: int = -1) -> list[ImageRow]:
        """In the order they were added, from the id after `after`."""
        sql = f"SELECT {_COLUMNS} FROM images WHERE id > ? AND {_LIVE} ORDER BY id LIMIT ?"
        return [ImageRow(*row) for row in self._db.run(sql, after, limit)]

    def some(self, ids: Iterable[int]) -> dict[int, ImageRow]:
        """In the order they were added."""
        sql = f"SELECT {_COLUMNS} FROM images WHERE id {AMONG} AND {_LIVE} ORDER BY id"
        return {row[0]: ImageRow(*row) for row in self._db.run(sql, listed(ids))}

    def each(self, ids: Ids) -> Iterator[ImageRow]:
        """As `some` for sorted ids, without holding all of their rows at once."""
        return (row for batch in batched(ids, _AT_ONCE) for row in self.some(batch).values())

    def stamps(self, after: int = 0) -> tuple[Ids, NDArray[np.uint64]]:
        """Of all from the id after `after`, in far less time and memory than their rows."""
        sql = f"""SELECT group_concat(id, ' '), group_concat(substr(sha256, 1, 16), '') FROM images NOT INDEXED
            WHERE id > ? AND {_LIVE}"""
        ids, stamps = self._db.run(sql, after)[0]
        return np.fromstring(ids or "", np.intp, sep=" "), np.frombuffer(bytes.fromhex(stamps or ""), ">u8")

    def count(self) -> int:
        return self._db.value(f"SELECT (SELECT coalesce(max(id), 0) FROM images) - count(*) FROM ({_LEFT_BEHIND})")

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

    def link(self, image: ImageRow, path: Path, size: int, modified_ns: int) -> None:
        """Note that the file at `path` holds this image."""
        with self._db.transaction():
            sql = "INSERT OR IGNORE INTO overwritten SELECT image_id FROM files WHERE path = ? AND image_id != ?"
            self._db.run(sql, stored := self._stored([path])[0], image.id)
            sql = "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)"
            self._db.run(sql, stored, image.id, size, modified_ns)

    def unchanged(self, files: Sequence[tuple[Path, os.stat_result]]) -> list[ImageRow | None]:
        """The image in each file, if the file is known and has not been touched since."""
        sql = f"SELECT path, size, modified_ns, {_COLUMNS} FROM images JOIN files ON id = image_id WHERE path {AMONG}"
        stored = self._stored([path for path, _ in files])
        known = {row[:3]: row[3:] for row in self._db.run(sql, json.dumps(stored))}
        rows = (
            known.get((path, stat.st_size, stat.st_mtime_ns)) for path, (_, stat) in zip(stored, files, strict=True)
        )
        return [row and ImageRow(*row) for row in rows]

    def paths(self, image: ImageRow) -> list[Path]:
        sql = "SELECT path FROM files WHERE image_id = ? ORDER BY path"
        return [self._folder / path for (path,) in self._db.run(sql, image.id)]

    def with_several_paths(self) -> list[int]:
        return [image for (image,) in self._db.run("SELECT image_id FROM files GROUP BY 1 HAVING count(*) > 1")]

    def all_paths(self) -> list[tuple[Path, ImageRow]]:
        sql = f"SELECT path, {_COLUMNS} FROM images JOIN files ON id = image_id ORDER BY path"
        return [(self._folder / path, ImageRow(*row)) for path, *row in self._db.run(sql)]

    def locate(self, image: ImageRow) -> Path | None:
        """A file that still holds the image. One changed since must never be shown under the old boxes."""
        return next(self.holding(image), None)

    def lost(self, ids: Iterable[int]) -> list[ImageRow]:
        """Those of these images that no file holds any more."""
        given, untouched = set(ids), set()
        sql = f"SELECT image_id, path, size, modified_ns FROM files WHERE image_id {AMONG}"
        for image, path, *known in self._db.run(sql, listed(given)):
            with suppress(OSError):
                if [(stat := os.stat(os.path.join(self._folder, path))).st_size, stat.st_mtime_ns] == known:  # noqa: PTH116, PTH118 (many times faster)
                    untouched.add(image)
        return [image for image in self.some(given - untouched).values() if not self.locate(image)]

    def unlink(self, image: ImageRow) -> None:
        """Forget the files that no longer hold an image. Unless it has answers, it then leaves the pool."""
        gone = set(self.paths(image)) - set(self.holding(image))
        with self._db.transaction():
            self._db.run("INSERT OR IGNORE INTO overwritten VALUES (?)", image.id)
            for path in self._db.run("SELECT path FROM files WHERE image_id = ?", image.id):
                if self._folder / path[0] in gone:
                    self._db.run("DELETE FROM files WHERE path = ?", *path)

    def holding(self, image: ImageRow) -> Iterator[Path]:
        for path in self.paths(image):
            with suppress(OSError, UnreadableImageError):
                if self.unchanged([(path, path.stat())])[0] or digest(read_bytes(path)) == image.sha256:
                    yield path

    def read(self, image: ImageRow) -> bytes:
        if path := self.locate(image):
            return read_bytes(path)
        raise UnreadableImageError(f"{image.name} has been moved or changed. Find it with 'boxhound relink FOLDER'.")

    def note_address(self, image: ImageRow, address: str) -> None:
        self._db.run("REPLACE INTO addresses VALUES (?, ?)", digest(address.encode(errors="replace")), image.id)

    def at_address(self, address: str) -> ImageRow | None:
        sql = f"SELECT {_COLUMNS} FROM images JOIN addresses ON id = image_id WHERE key = ?"
        return next((ImageRow(*row) for row in self._db.run(sql, digest(address.encode(errors="replace")))), None)

    def remember_folder(self, path: Path) -> None:
        self._db.run("INSERT OR IGNORE INTO folders VALUES (?)", self._relative(path.resolve()))

    def folders(self) -> list[Path]:
        return [self._folder / path for (path,) in self._db.run("SELECT path FROM folders ORDER BY rowid")]

    def _stored(self, files: Sequence[Path]) -> list[str]:
        # A file's own name is kept even if it is a link: label files know it by that.
        parts = [os.path.split(file) for file in files]
        starts = {folder: self._relative(Path(folder).resolve() / "_")[:-1] for folder in {part[0] for part in parts}}
        return [starts[folder] + name for folder, name in parts]

    def _relative(self, path: Path) -> str:
        return path.relative_to(self._folder).as_posix() if path.is_relative_to(self._folder) else str(path)
