"""Fill a hole in an image from a project's similar scenes."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from boxhound.credits import FIELDS, Credit
from boxhound.errors import BoxhoundError, UnreadableImageError
from boxhound.files import plain_name, write_file
from boxhound.formats import sheets
from boxhound.formats.maps import read_mask, write_png
from boxhound.images import ImageSource, load_image, naming
from boxhound.parallel import Progress, parallel_map, silent
from boxhound.scenes.completion import Hole, Placing
from boxhound.search.copies import likeness
from boxhound.store.images import ImageRow
from boxhound.workflows.copies import fingerprint
from boxhound.workflows.pool import Pool

MOST_RESULTS = 50

_SEARCHED, _COMPARED = 60, 16  # scenes, besides a few for each result
_LEAST_SIDE = 256
_SCENE_WEIGHT = 4  # of the cosine between descriptors, against the logarithm of the context's difference


@dataclass(frozen=True)
class Completion:
    pixels: Image.Image
    source: Path
    credit: Credit | None  # of a download
    cost: float  # lower is a better match


class _Match(NamedTuple):
    placing: Placing
    row: ImageRow
    path: Path
    pixels: Image.Image


def complete(
    pool: Pool, image: ImageSource, mask: ImageSource, count: int, progress: Progress = silent
) -> list[Completion]:
    """The image's own copies are never used, since they would put back what was masked."""
    if not 1 <= count <= MOST_RESULTS:
        raise BoxhoundError(f"The number of results must be from 1 to {MOST_RESULTS}, not {count}.")
    with naming(image):
        picture = load_image(image)
    name = str(mask) if isinstance(mask, str | os.PathLike) else "The mask"
    hole = Hole(picture.pixels, read_mask(mask, picture.pixels.size, name))
    store, looks, own = pool.store, pool.looks, fingerprint(picture)

    def look_of(pixels: Image.Image) -> Any:
        return looks.descriptor.describe(pixels).astype(np.float32)

    def match(row: ImageRow) -> _Match | None:
        with suppress(UnreadableImageError):
            if path := store.images.locate(row):
                source = load_image(path, _LEAST_SIDE)
                source.pixels.thumbnail((4 * _LEAST_SIDE,) * 2)
                if not likeness(own, fingerprint(source)).copy:
                    return _Match(hole.place(source.pixels), row, path, source.pixels)
        return None

    def cost(each: _Match) -> float:
        """With the same part hidden in both, the hole cannot count."""
        alike = float(look_of(hole.hidden(each.pixels, each.placing)) @ look)
        return math.log(each.placing.cost) + _SCENE_WEIGHT * (1 - alike)

    def fill(chosen: tuple[float, _Match]) -> Completion:
        (value, (placing, row, path, _)), side = chosen, max(picture.pixels.size)
        with naming(path):
            filled = hole.fill(load_image(path, side).pixels, placing)
        return Completion(filled, path, store.links.credit(row.sha256), round(value, 3))

    looks.complete(progress)
    looks.descriptor.load(progress)
    ((ids, _),) = looks.nearest((look := look_of(hole.hidden()))[None], _SEARCHED + 2 * count, progress)
    matches = sorted(filter(None, parallel_map(match, store.images.some(ids).values())), key=lambda each: each.placing)
    if not (matches := matches[: _COMPARED + count]):
        raise BoxhoundError("This project has no other image to fill from. Add scenes with 'boxhound add FOLDER'.")
    ranked = sorted(zip(parallel_map(cost, matches), matches, strict=True), key=lambda each: each[0])
    return list(parallel_map(fill, ranked[:count]))


def save_completions(results: Sequence[Completion], out: Path, image: Path, mask: Path) -> list[dict[str, Any]]:
    """As STEM-1.png and so on. Returns their rows of credits.csv, which keeps those of other images too."""
    if out.is_file():
        raise BoxhoundError(f"{out} is a file. Name a folder for the results.")
    rows = [
        {"image": f"{plain_name(image.name)[0]}-{number}.png", "from": each.source.as_posix(), "cost": each.cost}
        | (asdict(each.credit) if each.credit else dict.fromkeys(FIELDS, ""))
        for number, each in enumerate(results, 1)
    ]
    names, header, listed = [str(row["image"]) for row in rows], list(rows[0]), out / "credits.csv"
    first, *earlier = list(sheets.rows(sheets.read_text(listed), ",")) or [[]] if listed.exists() else [header]
    ours = {row[0] for row in earlier}
    others = [out / name for name in names if (out / name).exists() and sheets.inert(name) not in ours]
    inputs = [each for each in (image, mask) if each.resolve() in {(out / name).resolve() for name in names}]
    for path in [*others, *inputs] if first == header else [listed]:
        raise BoxhoundError(f"The results would overwrite {path}. Name another folder with -o.")
    kept = [row for row in earlier if row[0] not in map(sheets.inert, names)]
    write_file(listed, sheets.to_csv(header, [*kept, *(row.values() for row in rows)]).encode())
    list(parallel_map(lambda at: write_png(out / names[at], np.asarray(results[at].pixels)), range(len(names))))
    return rows
