"""The features of a project's images: writing them, and reading them in batches."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from boxhound.detector.model import View
from boxhound.detector.tiling import WHOLE, Grid, grid_for
from boxhound.errors import UnreadableImageError
from boxhound.images import load_image
from boxhound.parallel import Progress, parallel_map, silent
from boxhound.store import Store
from boxhound.store.images import Ids, ImageRow
from boxhound.store.records import Records
from boxhound.store.tiles import Tiles
from boxhound.workflows.copies import Copies
from boxhound.workflows.encoding import Encoded, encode
from boxhound.workflows.looks import Looks
from boxhound.workflows.methods import get_method
from boxhound.workflows.window_index import WindowIndex

TILING = "Encoding tiles"


class Pool:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.method = get_method(store.features)
        self.looks = Looks(store, self.method.descriptor)
        self.copies = Copies(store, self.looks, self.method.least_side)
        self.tiled = 0  # images, by this object
        self.records = Records(self.cache(".features"), self.method.record.itemsize, self._repair)
        self.window_index = WindowIndex(self, self.records, store.images)
        self._by_grid: dict[Grid, Tiles] = {}
        self._untileable: set[int] = set()

    def cache(self, suffix: str) -> Path:
        return self.store.cache(self.method.name + suffix)

    def has(self, image: ImageRow) -> bool:
        return self.records.has(image)

    def keep(self, images: Sequence[tuple[ImageRow, Encoded]]) -> None:
        """Write what these images lack."""
        for records, part in ((self.looks.records, "look"), (self.records, "record")):
            given = [(image, getattr(encoded, part)) for image, encoded in images]
            if new := [(image, each) for image, each in given if each is not None and not records.has(image)]:
                records.write([image for image, _ in new], np.concatenate([each for _, each in new]))

    def read(self, ids: Sequence[int], grid: Grid = WHOLE) -> Any:
        """Each image's views, one image after another."""
        content = self.records.read(ids)
        if grid != WHOLE:
            content = np.hstack([content, self._tiles(grid).read(ids)])
        return self.method.unpack(content.view(self.method.record).reshape(-1))

    def view(self, image: int, grid: Grid = WHOLE) -> View:
        return self.method.stored(self, image, grid)

    def windows(self, image: ImageRow, tile_side: int) -> View:
        """With its tiles, if it has them yet."""
        return self.view(image.id, self.grids([image], tile_side).get(image.id, WHOLE))

    def grids(self, images: Iterable[ImageRow], tile_side: int) -> dict[int, Grid]:
        """Of those images that need tiles and have them."""
        return {image.id: grid for image, grid in _needing(images, tile_side) if self._tiles(grid).has(image)}

    def untiled(self, images: Iterable[ImageRow], tile_side: int) -> list[ImageRow]:
        needing = _needing(images, tile_side)
        return [image for image, grid in needing if not (self._tiles(grid).has(image) or image.id in self._untileable)]

    def tile(self, images: Iterable[ImageRow], tile_side: int, progress: Progress = silent) -> None:
        """Encode the tiles that these images lack. One whose file has gone keeps its whole view alone."""
        waiting = self.untiled(images, tile_side)
        for done, image in enumerate(waiting):
            progress(TILING, done, len(waiting))
            try:
                self._tile(image, grid_for(image.width, image.height, tile_side), progress)
            except UnreadableImageError:
                self._untileable.add(image.id)
        if waiting:
            progress(TILING, len(waiting), len(waiting))

    def _repair(self, ids: Ids) -> None:
        for image in self.store.images.each(np.sort(ids)):
            with suppress(UnreadableImageError):
                self.keep([(image, encode(self.method, self.store.images.read(image), windows=True))])

    def _tile(self, image: ImageRow, grid: Grid, progress: Progress) -> None:
        self.method.load((), progress)
        pixels = load_image(self.store.images.read(image)).pixels
        records = parallel_map(lambda frame: self.method.encode(pixels, frame), grid.frames[1:])
        self._tiles(grid).write(image, np.concatenate(list(records)))
        self.tiled += 1

    def _tiles(self, grid: Grid) -> Tiles:
        if grid not in self._by_grid:
            folder = self.cache("-tiles") / f"{grid.columns}x{grid.rows}"
            self._by_grid.setdefault(grid, Tiles(folder, self.method.record.itemsize * grid.columns * grid.rows))
        return self._by_grid[grid]


def _needing(images: Iterable[ImageRow], tile_side: int) -> Iterable[tuple[ImageRow, Grid]]:
    grids = ((image, grid_for(image.width, image.height, tile_side)) for image in (images if tile_side else ()))
    return ((image, grid) for image, grid in grids if grid != WHOLE)
