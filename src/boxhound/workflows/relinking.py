"""Find the files of images that have been moved, renamed or saved again."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from boxhound.errors import UnreadableImageError
from boxhound.images import load_image, read_bytes, walk_images
from boxhound.parallel import Progress, batched, parallel_map
from boxhound.search.alignment import compare
from boxhound.search.copies import likeness
from boxhound.store.images import ImageRow, digest
from boxhound.workflows.copies import fingerprint
from boxhound.workflows.ingest import add_files, unfinished
from boxhound.workflows.pool import Pool

_SAME_SHAPE = 0.01
_SAME_DETAIL = 0.97  # correlation


@dataclass(frozen=True)
class Relinked:
    moved: int  # images that were found again, byte for byte
    changed: int  # labelled ones whose answers went to a new version of their file
    unsure: list[str]  # files with a labelled image's name and shape, but perhaps another picture
    missing: list[str]  # images that are still lost. Their answers are kept


def relink(pool: Pool, paths: Sequence[str | os.PathLike[str]], trusting: bool, progress: Progress) -> Relinked:
    """No other file is added. One with a lost image's name takes its answers if it shows the same, or if `trusting`."""
    images, given = pool.store.images, walk_images(paths) if paths else ()
    lost = {each.sha256: each for each in images.lost(images.stamps()[0].tolist())}
    old = [path for each in lost.values() for path in images.paths(each) if path.is_file()]
    files = list(dict.fromkeys(Path(os.path.abspath(f)) for f in (*given, *unfinished(pool), *old))) if lost else []  # noqa: PTH100 (links keep their names)

    def identify(path: Path) -> tuple[Path, str, os.stat_result] | None:
        with suppress(OSError, UnreadableImageError):
            known = images.unchanged([(path, stat := path.stat())])[0]
            return path, known.sha256 if known else digest(read_bytes(path)), stat
        return None

    namesakes, moved = defaultdict(list), set()
    with closing(parallel_map(identify, files)) as results:
        for done, batch in enumerate(batched(results, 256), 1):
            with pool.store.database.transaction():
                for path, sha256, stat in filter(None, batch):
                    if sha256 in lost:
                        images.link(lost[sha256], path, stat.st_size, stat.st_mtime_ns)
                        images.unlink(lost[sha256])
                        moved.add(sha256)
                    else:
                        namesakes[path.stem.casefold()].append((path, sha256))
            progress("Searching", min(256 * done, len(files)), len(files))

    answered, changed, unsure, missing = pool.store.answers.images(), 0, [], []
    for image in (each for sha256, each in lost.items() if sha256 not in moved):
        named = namesakes[Path(image.name).stem.casefold()] if image.id in answered else []
        free = {sha: path for path, sha in named if not ((known := images.find(sha)) and known.id in answered)}
        verdicts = {sha256: _shows(pool, image, path) for sha256, path in free.items()}
        shaped = [sha256 for sha256, verdict in verdicts.items() if verdict is not None]
        if len(same := [each for each in shaped if verdicts[each]] or (shaped if trusting else [])) == 1:
            add_files(pool, [free[same[0]]])
            with pool.store.database.transaction():
                pool.store.answers.move(image, new := images.get(same[0]))
                images.unlink(image)
            answered.add(new.id)
            changed += 1
        else:
            unsure += [str(free[each]) for each in shaped]
            missing.append(str(next(iter(images.paths(image)), image.name)))
    return Relinked(len(moved), changed, unsure, missing)


def _shows(pool: Pool, image: ImageRow, path: Path) -> bool | None:
    """Whether a file is the same picture in the same frame; or None if boxes could not even fit it."""
    try:
        new = fingerprint(load_image(path, pool.method.least_side))
    except UnreadableImageError:
        return None
    if abs(new.size[0] * image.height / (new.size[1] * image.width) - 1) > _SAME_SHAPE:
        return None
    if not pool.store.fingerprints.compared([image.id]):
        return False
    old = pool.copies.fingerprint_of(image.id)
    agreement = compare(old.thumbnail, new.thumbnail)
    return not agreement.moved and agreement.detail >= _SAME_DETAIL and likeness(old, new).copy
