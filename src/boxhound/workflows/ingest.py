"""Add image files to a project and encode them."""

import os
import random
import re
import threading
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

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
    claimed: dict[str, threading.Lock] = {}

    def add(path: Path) -> bool | UnreadableImageError:
        try:
            return _add_file(pool, path, claimed)
        except UnreadableImageError as error:
            return error

    progress("Encoding", 0, len(waiting))
    with closing(parallel_map(add, waiting)) as outcomes:
        for done, (path, outcome) in enumerate(zip(waiting, outcomes, strict=True), 1):
            if isinstance(outcome, UnreadableImageError):
                report.unreadable[str(path)] = str(outcome)
            else:
                report.added += outcome
                report.duplicates += not outcome
            progress("Encoding", done, len(waiting))
    return report


def _add_file(pool: Pool, path: Path, claimed: dict[str, threading.Lock]) -> bool:
    """Whether the file's image was new."""
    images = pool.store.images
    content = read_bytes(path)
    stat, sha256 = path.stat(), digest(content)
    with claimed.setdefault(sha256, threading.Lock()):  # an identical file waits here, and is not encoded again
        image = images.find(sha256)
        if image and pool.has(image):
            images.link(image, path, stat)
            return False
        picture, record = pool.encode(content)
        with pool.store.database.transaction():
            image = images.add(sha256, path.name, picture.width, picture.height)
            images.link(image, path, stat)
            pool.write(image, record)
        return True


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
