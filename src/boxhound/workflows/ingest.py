"""Add image files to a project and encode them."""

import os
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from boxhound.errors import BoxhoundError, UnreadableImageError
from boxhound.files import plain_name, write_file
from boxhound.images import SUFFIXES, load_image, walk_images
from boxhound.outcomes import Outcome
from boxhound.parallel import Progress, batched, parallel_map, silent
from boxhound.store import MOST_ENCODED
from boxhound.store.images import ImageRow, digest
from boxhound.workflows import encoding, shortlist
from boxhound.workflows.added import Added
from boxhound.workflows.cluster import Cluster
from boxhound.workflows.intake import File, Intake
from boxhound.workflows.pool import Pool

CHECKING = "Checking files"

_CHECKED_AT_ONCE = 1000


def gather(pool: Pool, paths: Sequence[str | os.PathLike[str]]) -> Iterator[Path]:
    """The image files under `paths`. Folders are remembered, so that `learn` can go on with them."""
    files = walk_images(paths)
    for path in paths:
        if (folder := Path(path).expanduser()).is_dir():
            pool.store.images.remember_folder(folder)
    return files


def unfinished(pool: Pool, besides: Sequence[Path] = ()) -> Iterator[Path]:
    """Downloads still to be encoded, and the files in the folders added before, which may have grown."""
    yield from pool.store.links.unencoded()
    others = {path.expanduser().resolve() for path in besides}
    for folder in pool.store.images.folders():
        with suppress(BoxhoundError):  # it has been emptied or moved; its images are reported when they come up
            yield from () if folder in others else walk_images([folder])


def keep_upload(pool: Pool, name: str, content: bytes) -> Path:
    """Save an image that has no file of its own in the project."""
    load_image(content, least_side=1)
    stem, suffix = plain_name(name)
    path = pool.store.own_images / digest(content)[:16] / (stem + (suffix if suffix.lower() in SUFFIXES else ".jpg"))
    write_file(path, content)
    pool.store.images.remember_folder(pool.store.own_images)
    return path


def add_files(
    pool: Pool,
    files: Iterable[Path],
    progress: Progress = silent,
    report: Added | None = None,
    windows: bool | None = None,
    cluster: Cluster | None = None,
) -> Added:
    """Files are saved as they are done, so stopping at any point loses nothing. `report` is filled in on the way.

    Without `windows`, each gets only a glance. By default it has them, unless the project is or would be selective.
    """
    report, store = report or Added(), pool.store

    def skip(path: Path, reason: str) -> None:
        if store.is_download(path):
            store.links.conclude(path, Outcome.FAILED, reason)  # so that it is fetched again
        else:
            report.unreadable[str(path)] = reason

    if windows is False:
        store.become_selective()
    waiting = _new_files(pool, files, bool(windows) or not store.selective, progress, report, skip)
    if not waiting:
        return report

    if windows is None and len(waiting) > MOST_ENCODED:
        store.become_selective()
    windows = windows or not store.selective
    # Labelling starts on the first few, which in name order would all be of one scene.
    random.Random(0).shuffle(waiting)
    if windows or any(file.downloaded for file in waiting):
        pool.looks.complete(progress)  # or copies would be missed
    if not cluster:
        encoding.load(pool.method, windows, progress)
    progress("Encoding", 0, len(waiting))
    with closing(Intake(pool, windows, cluster).take(waiting)) as outcomes:
        for done, (file, outcome) in enumerate(outcomes, 1):
            if isinstance(outcome, Exception):
                skip(file.path, str(outcome))
            else:
                setattr(report, outcome, getattr(report, outcome) + 1)
                report.glanced += outcome == "added" and not windows
            progress("Encoding", done, len(waiting))
    return report


def _new_files(
    pool: Pool,
    files: Iterable[Path],
    windows: bool,
    progress: Progress,
    report: Added,
    skip: Callable[[Path, str], None],
) -> list[File]:
    """Those that are unknown or changed, or whose images lack what they should have."""
    store, needed = pool.store, pool.records if windows else pool.looks.records
    seen: set[str] = set()
    waiting, expected = [], store.images.count()
    for batch in batched(files, _CHECKED_AT_ONCE):
        found, real = [], cache(lambda folder: str(Path(folder).resolve()))
        for path in batch:
            if (text := str(path)) not in seen:
                seen.add(text)
                try:
                    folder, name = os.path.split(text)
                    (real(folder) + name).encode()
                    found.append((path, path.stat()))
                except UnicodeError:
                    report.unreadable[ascii(text)] = "its path is not valid Unicode; rename it"
                except OSError as error:
                    skip(path, error.strerror or str(error))
        for (path, stat), known in zip(found, store.images.unchanged(found), strict=True):
            if known and needed.has(known) and not store.is_download(path):
                report.known += 1
            else:
                waiting.append(File(path, stat.st_size, stat.st_mtime_ns, store.is_download(path)))
        if len(seen) > MOST_ENCODED:
            progress(CHECKING, len(seen), max(expected, len(seen) + 1))
    if len(seen) > MOST_ENCODED:
        progress(CHECKING, len(seen), len(seen))
    return waiting


def index(pool: Pool, progress: Progress = silent) -> None:
    """Do now what the first search or answer would wait for."""
    if pool.store.selective:
        pool.looks.index(progress)
    if len(pool.records) > shortlist.MOST_SCANNED and pool.method.shared_windows:
        pool.window_index.follow(progress)


def give_windows(
    pool: Pool, images: Iterable[ImageRow], progress: Progress = silent, stage: str = "Encoding"
) -> list[ImageRow]:
    """Encode any of these images that have none, or have lost them. Returns those whose files are gone too."""

    def encode(image: ImageRow) -> encoding.Encoded | None:
        with suppress(UnreadableImageError):
            return encoding.encode(pool.method, pool.store.images.read(image), windows=True)
        return None

    if lacking := [image for image in images if not pool.has(image)]:
        encoding.load(pool.method, True, progress)
        with closing(parallel_map(encode, lacking)) as results:
            for done, (image, encoded) in enumerate(zip(lacking, results, strict=True), 1):
                if encoded:
                    pool.keep([(image, encoded)])
                progress(stage, done, len(lacking))
    return [image for image in lacking if not pool.has(image)]
