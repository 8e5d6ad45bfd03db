"""What images are called outside their project."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from boxhound.files import plain_name
from boxhound.formats.labels.matching import FLATTENED
from boxhound.images import relative_names
from boxhound.store import Store
from boxhound.store.images import ImageRow


def file_names(store: Store, images: Sequence[ImageRow]) -> list[str]:
    # Downloads and dropped images each sit in a folder of their own, which means nothing outside the project.
    paths = {row: next(iter(store.images.paths(row)), store.own_images) for row in images}
    homes = store.own_images, store.downloads
    outside = [row for row, path in paths.items() if not any(map(path.is_relative_to, homes))]
    relative = dict(zip(outside, relative_names([paths[row] for row in outside]), strict=True))
    names = [relative.get(row, row.name) for row in images]
    uses = Counter(name.casefold() for name in names)
    return [n if uses[n.casefold()] == 1 else f"{row.sha256[:12]}/{n}" for row, n in zip(images, names, strict=True)]


def portable_stems(names: Sequence[str], images: Sequence[ImageRow], flat: bool) -> list[str]:
    """Paths with no suffix that every system allows, and that stay apart on one that ignores letter case."""

    def plain(name: str) -> str:
        parts = [plain_name(f"{part}.x")[0] for part in PurePosixPath(name).with_suffix("").parts]
        return FLATTENED.join(parts).encode()[-200:].decode(errors="ignore") if flat else "/".join(parts)

    uses = Counter(stem.casefold() for stem in map(plain, names))
    pairs = zip(map(plain, names), images, strict=True)
    return [stem if uses[stem.casefold()] == 1 else f"{stem}-{row.sha256[:8]}" for stem, row in pairs]
