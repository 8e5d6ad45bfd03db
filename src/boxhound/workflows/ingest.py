"""Add image files to a project and encode them."""

import os
import random
import re
import threading
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from boxhound.errors import BoxhoundError, UnreadableImageError
from boxhound.features.encoders import get_encoder
from boxhound.files import write_file
from boxhound.images import SUFFIXES, find_images, load_image, read_bytes
from boxhound.parallel import Progress, parallel_map, silent
from boxhound.store.images import ImageRow, digest
from boxhound.workflows.pool import Pool


@dataclass
class Added:
    """What became of each file."""

    added: int = 0
    known: int = 0
    duplicates: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)  # the reason, by path


def add_paths(pool: Pool, paths: Sequence[str | os.PathLike[str]], progress: Progress = silent) -> Added:
    return add_files(pool, gather(pool, paths), progress)


def gather(pool: Pool, paths: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """The image files under `paths`. Folders are remembered, so that `learn` can go on with them."""
    files = find_images(paths)
    for path in paths:
        if (folder := Path(path).expanduser()).is_dir():
            pool.store.images.remember_folder(folder)
    return files


def unfinished(pool: Pool) -> list[Path]:
    """The files in the folders added before, which may have been cut short or have grown."""
    files = []
    for folder in pool.store.images.folders():
        with suppress(BoxhoundError):  # it has been emptied or moved; its images are reported when they come up
            files += find_images([folder])
    return files


def keep_upload(pool: Pool, name: str, content: bytes) -> Path:
    """Save an image that has no file of its own in the project."""
    load_image(content, least_side=1)
    # The name comes from a browser, so it is cut down to something that is a plain file name on every system.
    given = PurePosixPath(re.sub(r'[\x00-\x1f<>:"|?*\ud800-\udfff]', "_", name.replace("\\", "/")))
    suffix = given.suffix if given.suffix.lower() in SUFFIXES else ".jpg"
    path = pool.store.own_images / digest(content)[:16] / f"{given.stem.strip('. ')[:60] or 'image'}{suffix}"
    write_file(path, content)
    pool.store.images.remember_folder(pool.store.own_images)
    return path


def add_files(pool: Pool, files: Iterable[Path], progress: Progress = silent, report: Added | None = None) -> Added:
    """Each file is saved as it is done, so stopping at any point loses nothing. `report` is filled in on the way."""
    report, waiting = report or Added(), []
    for path in dict.fromkeys(files):
        try:
            str(path.resolve()).encode()
            known = pool.store.images.unchanged(path, path.stat())
        except UnicodeError:
            report.unreadable[ascii(str(path))] = "its path is not valid Unicode; rename it"
        except OSError as error:
            report.unreadable[str(path)] = error.strerror or str(error)
        else:
            if known and pool.has(known):
                report.known += 1
            else:
                waiting.append(path)
    if not waiting:
        return report

    # Labelling starts on the first few, which in name order would all be of one scene.
    random.Random(0).shuffle(waiting)
    get_encoder(pool.store.features, progress)
    intake = _Intake(pool)
    progress("Encoding", 0, len(waiting))
    with closing(parallel_map(intake.prepare, waiting)) as prepared:
        for done, (path, file) in enumerate(zip(waiting, prepared, strict=True), 1):
            if isinstance(file, Exception):
                report.unreadable[str(path)] = str(file)
            elif intake.save(path, *file):
                report.added += 1
            else:
                report.duplicates += 1
            progress("Encoding", done, len(waiting))
    return report


class _Intake:
    """Files are encoded on many threads but saved in order, so the same folder always gives the same ids."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._images = pool.store.images
        self._claims: dict[str, threading.Lock] = {}
        self._unsaved: dict[str, tuple[int, int, NDArray[np.void]]] = {}

    def prepare(self, path: Path) -> tuple[str, os.stat_result] | Exception:
        try:
            stat, content = path.stat(), read_bytes(path)
            sha256 = digest(content)
            with self._claims.setdefault(sha256, threading.Lock()):  # an identical file waits here
                if sha256 not in self._unsaved and not ((old := self._images.find(sha256)) and self._pool.has(old)):
                    picture, record = self._pool.encode(content)
                    self._unsaved[sha256] = picture.width, picture.height, record
        except (UnreadableImageError, OSError) as error:
            return error
        return sha256, stat

    def save(self, path: Path, sha256: str, stat: os.stat_result) -> bool:
        """Whether the file's image was new."""
        with self._pool.store.database.transaction():
            if fresh := self._unsaved.get(sha256):
                width, height, record = fresh
                self._pool.write(self._images.add(sha256, path.name, width, height), record)
            self._images.link(self._images.get(sha256), path, stat)
        return self._unsaved.pop(sha256, None) is not None


def restore(pool: Pool, images: Iterable[ImageRow], progress: Progress = silent) -> list[ImageRow]:
    """Encode again any of these images whose features are gone. Returns those whose files are gone too."""
    lost = [image for image in images if not pool.has(image)]

    def encode(image: ImageRow) -> None:
        with suppress(UnreadableImageError):
            pool.write(image, pool.encode(pool.store.images.read(image), progress)[1])

    with closing(parallel_map(encode, lost)) as steps:
        for done, _ in enumerate(steps, 1):
            progress("Rebuilding features", done, len(lost))
    return [image for image in lost if not pool.has(image)]
