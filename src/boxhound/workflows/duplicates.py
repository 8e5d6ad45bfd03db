"""List the files of a project that show the same picture."""

from collections import defaultdict
from pathlib import Path

from boxhound.parallel import Progress
from boxhound.workflows.pool import Pool


def find_duplicates(pool: Pool, near: bool, progress: Progress) -> list[list[Path]]:
    """Groups of files, each with its largest image first. With `near`, the same view with something changed joins."""
    images = pool.store.images
    pool.looks.complete(progress)
    pool.copies.compare(images.stamps()[0], progress)
    group_of = pool.store.fingerprints.groups(near)
    rows = images.some({*group_of, *group_of.values(), *images.with_several_paths()}).values()
    groups: dict[int, list[Path]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (-row.width * row.height, row.name)):
        groups[group_of.get(row.id, row.id)] += images.holding(row)
    return sorted(group for paths in groups.values() if len(group := _apart(paths)) > 1)


def _apart(paths: list[Path]) -> list[Path]:
    """A link is no copy of its target: whoever deleted the target would be left with neither."""
    return list(dict.fromkeys(path.resolve() for path in paths))
