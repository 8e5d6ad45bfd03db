"""Add image files to a project and encode them."""

import os
import random
import threading
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from boxhound.errors import BoxhoundError, UnreadableImageError
from boxhound.files import plain_name, write_file
from boxhound.images import SUFFIXES, find_images, load_image, read_bytes
from boxhound.outcomes import Outcome
from boxhound.parallel import Progress, parallel_map, silent
from boxhound.search.copies import Fingerprint
from boxhound.store.images import ImageRow, digest
from boxhound.workflows.added import Added
from boxhound.workflows.copies import fingerprint
from boxhound.workflows.pool import Pool


def gather(pool: Pool, paths: Sequence[str | os.PathLike[str]]) -> list[Path]:
    """The image files under `paths`. Folders are remembered, so that `learn` can go on with them."""
    files = find_images(paths)
    for path in paths:
        if (folder := Path(path).expanduser()).is_dir():
            pool.store.images.remember_folder(folder)
    return files


def unfinished(pool: Pool) -> list[Path]:
    """Downloads still to be encoded, and the files in the folders added before, which may have grown."""
    files = pool.store.links.unencoded()
    for folder in pool.store.images.folders():
        with suppress(BoxhoundError):  # it has been emptied or moved; its images are reported when they come up
            files += find_images([folder])
    return files


def keep_upload(pool: Pool, name: str, content: bytes) -> Path:
    """Save an image that has no file of its own in the project."""
    load_image(content, least_side=1)
    stem, suffix = plain_name(name)
    path = pool.store.own_images / digest(content)[:16] / (stem + (suffix if suffix.lower() in SUFFIXES else ".jpg"))
    write_file(path, content)
    pool.store.images.remember_folder(pool.store.own_images)
    return path


def add_files(pool: Pool, files: Iterable[Path], progress: Progress = silent, report: Added | None = None) -> Added:
    """Each file is saved as it is done, so stopping at any point loses nothing. `report` is filled in on the way."""
    report, waiting = report or Added(), []

    def skip(path: Path, reason: str) -> None:
        if pool.store.is_download(path):
            pool.store.links.conclude(path, Outcome.FAILED, reason)  # so that it is fetched again
        else:
            report.unreadable[str(path)] = reason

    for path in dict.fromkeys(files):
        try:
            str(path.resolve()).encode()
            known = pool.store.images.unchanged(path, path.stat())
        except UnicodeError:
            report.unreadable[ascii(str(path))] = "its path is not valid Unicode; rename it"
        except OSError as error:
            skip(path, error.strerror or str(error))
        else:
            if known and pool.has(known) and not pool.store.is_download(path):
                report.known += 1
            else:
                waiting.append(path)
    if not waiting:
        return report

    # Labelling starts on the first few, which in name order would all be of one scene.
    random.Random(0).shuffle(waiting)
    pool.method.load((), progress)
    intake = _Intake(pool)
    progress("Encoding", 0, len(waiting))
    with closing(parallel_map(intake.prepare, waiting)) as prepared:
        for done, (path, file) in enumerate(zip(waiting, prepared, strict=True), 1):
            if isinstance(file, Exception):
                skip(path, str(file))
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
        self._store = pool.store
        self._images = pool.store.images
        self._claims: dict[str, threading.Lock] = {}
        self._unsaved: dict[str, tuple[Fingerprint, NDArray[np.void]]] = {}

    def prepare(self, path: Path) -> tuple[str, os.stat_result] | Exception:
        try:
            stat, content = path.stat(), read_bytes(path)
            sha256 = digest(content)
            if self._store.is_download(path) and not sha256.startswith(path.parent.name):
                raise UnreadableImageError("the download was damaged")
            with self._claims.setdefault(sha256, threading.Lock()):  # an identical file waits here
                if sha256 not in self._unsaved and not ((old := self._images.find(sha256)) and self._pool.has(old)):
                    picture, record = self._pool.encode(content)
                    self._unsaved[sha256] = fingerprint(picture), record
        except (UnreadableImageError, OSError) as error:
            return error
        return sha256, stat

    def save(self, path: Path, sha256: str, stat: os.stat_result) -> bool:
        """Whether the file's image was new. A download that copies another image is dropped; no other file ever is."""
        downloaded, near = self._store.is_download(path), {}
        if (fresh := self._unsaved.get(sha256)) and not self._images.find(sha256):
            near = self._pool.copies.matches(fresh[1]["whole"][0], fresh[0])
        if downloaded and any(each.copy for each in near.values()):
            self._store.links.conclude(path, Outcome.COPY, "the project has it in another size, quality or crop")
            with suppress(OSError):
                path.unlink()
                path.parent.rmdir()
            del self._unsaved[sha256]
            return False
        with self._store.database.transaction():
            if fresh:
                image = self._images.add(sha256, path.name, *fresh[0].size, downloaded)
                self._pool.write(image, fresh[1])
                self._pool.copies.add(image.id, fresh[1]["whole"][0], fresh[0], near)
            self._images.link(self._images.get(sha256), path, stat)
            if downloaded:
                self._store.links.conclude(path, Outcome.ADDED)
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
