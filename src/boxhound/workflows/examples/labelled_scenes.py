"""A folder of scenes with a label for every pixel: images/, labels/, and perhaps classes.txt."""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boxhound.errors import BoxhoundError
from boxhound.features.cells import Cells
from boxhound.formats.maps import class_names_in, read_label_image
from boxhound.formats.sheets import read_text
from boxhound.images import find_images, load_image, naming, subfolders
from boxhound.parallel import Progress, parallel_map
from boxhound.scenes.transfer import POINTS
from boxhound.store.memo import Memo

GRID = 24
MAX_CLASSES = 255
MAX_SCENES = 100_000

_VOID = 255
_VOID_NAME = re.compile(r"(?i)_*(unlabell?ed|void|ignored?)_*")
_LEAST_SIDE = 512


class LabelledScenes:
    """`values` has the label values that are classes, and `maps` each scene's places in that list, at a small size."""

    def __init__(self, folder: Path, cells: Cells, ignore: Collection[int] | None, progress: Progress) -> None:
        self.pairs, self.memo, self._cells = _pairs(folder), Memo(folder, f"{cells.name}-scenes-2"), cells
        listed = (each / "classes.txt" for each in (folder, folder / "labels", folder.resolve().parent))
        self.names = next((class_names_in(read_text(file)) for file in listed if file.is_file()), {})
        if ignore is None:
            ignore = {value for value, name in self.names.items() if _VOID_NAME.fullmatch(name)}
        maps, looks = [], []
        cells.whole.load(progress)
        with closing(parallel_map(self._read, self.pairs)) as results:
            for labels, look in results:
                maps.append(labels)
                looks.append(look)
                progress("Reading examples", len(maps), len(self.pairs))
        self.looks = np.array(looks, np.float32)
        present = {value for each in maps for value in np.unique(each).tolist()}.difference(ignore)
        # 255 is the usual mark for no label, except in a mask of black and white.
        self.values = np.array(sorted(present if present <= {0, _VOID} or _VOID in self.names else present - {_VOID}))
        if not 1 <= len(self.values) <= MAX_CLASSES:
            raise BoxhoundError(f"{folder} must have from 1 to {MAX_CLASSES} classes, not {len(self.values):,}.")
        places = np.full(65536, len(self.values), np.uint8)
        places[self.values] = range(len(self.values))
        self.maps = [places[each] for each in maps]

    def cells(self, scene: int) -> NDArray[np.float16]:
        def work() -> NDArray[np.float16]:
            with naming(image):
                return self._cells.describe(load_image(image, _LEAST_SIDE).pixels, GRID)

        image = self.pairs[scene][0]
        return self.memo.get(f"cells {image}", [image], work)

    def _read(self, pair: tuple[Path, Path]) -> tuple[NDArray[np.uint16], NDArray[np.float16]]:
        def work() -> NDArray[np.uint16]:
            with naming(image):
                picture = load_image(image, self._cells.whole.least_side)
            if (values := read_label_image(labels)).shape != (picture.height, picture.width):
                raise BoxhoundError(
                    f"{labels} is {values.shape[1]} x {values.shape[0]}, but {image.name} is {picture.width} x "
                    f"{picture.height}. A label image must have its image's size."
                )
            small = np.asarray(Image.fromarray(values).resize((side, side), Image.Resampling.NEAREST))
            return np.concatenate([small.ravel(), self._cells.whole.describe(picture.pixels).view(np.uint16)])

        (image, labels), side = pair, GRID * POINTS
        both = self.memo.get(f"scene {image}", pair, work)
        return both[: side * side].reshape(side, side), both[side * side :].view(np.float16)


def _pairs(folder: Path) -> list[tuple[Path, Path]]:
    parts = {each.name.lower(): each for each in subfolders(folder.resolve())} if folder.is_dir() else {}
    if not {"images", "labels"} <= parts.keys():
        raise BoxhoundError(f"{folder} needs the folders images/ and labels/, with files of the same stems.")
    images, labels = (defaultdict[str, list[Path]](list) for _ in range(2))
    for found, top in ((images, parts["images"]), (labels, parts["labels"])):
        for file in find_images([top]):
            found[str(file.relative_to(top).with_suffix("")).casefold()].append(file)
    if len(images) > MAX_SCENES:
        raise BoxhoundError(f"{folder} is over the limit of {MAX_SCENES:,} scenes. Use a part of it.")
    for stem, files in images.items():
        if stem not in labels:
            raise BoxhoundError(f"{files[0]} has no label image of the same stem in {parts['labels']}. Add one.")
        for first, second, *_ in (each for each in (files, labels[stem]) if each[1:]):
            raise BoxhoundError(f"{first} and {second.name} have the same stem. Rename or remove one.")
    return [(files[0], labels[stem][0]) for stem, files in images.items()]
