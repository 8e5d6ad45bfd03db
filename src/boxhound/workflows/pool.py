"""The features of a project's images: writing them, and reading them in batches."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from boxhound.detector.tiling import WHOLE, Grid, grid_for
from boxhound.detector.windows import Windows
from boxhound.errors import UnreadableImageError
from boxhound.features import packing
from boxhound.features.encoders import encode_part, get_encoder
from boxhound.features.layout import Features
from boxhound.images import Picture, load_image
from boxhound.parallel import Progress, parallel_map, silent
from boxhound.store import Store
from boxhound.store.images import ImageRow
from boxhound.store.records import Records
from boxhound.store.tiles import Tiles
from boxhound.workflows.copies import Copies

TILING = "Encoding tiles"

_LAYOUT = 1  # raise it when the encoder's outputs, the packing or the tiles change; projects then encode again


class Pool:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.copies = Copies(store)
        self.tiled = 0  # images, by this object
        self._records = Records(store.cache(f"{store.features}-{_LAYOUT}.features"), packing.RECORD.itemsize)
        self._by_grid: dict[Grid, Tiles] = {}
        self._untileable: set[int] = set()

    def has(self, image: ImageRow) -> bool:
        return self._records.has(image)

    def encode(self, content: bytes, progress: Progress = silent) -> tuple[Picture, NDArray[np.void]]:
        encoder = get_encoder(self.store.features, progress)
        picture = load_image(content, encoder.least_side)
        return picture, packing.pack(encoder.encode(picture.pixels))

    def write(self, image: ImageRow, record: NDArray[np.void]) -> None:
        self._records.write(image, record)

    def read(self, ids: Sequence[int], grid: Grid = WHOLE) -> Features:
        """Each image's views, one image after another."""
        content = self._records.read(ids)
        if grid != WHOLE:
            content = np.hstack([content, self._tiles(grid).read(ids)])
        return packing.unpack(content.view(packing.RECORD).reshape(-1))

    def windows(self, image: ImageRow, tile_side: int) -> Windows:
        """With its tiles, if it has them yet."""
        grid = self.grids([image], tile_side).get(image.id, WHOLE)
        return Windows(self.read([image.id], grid), grid)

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

    def _tile(self, image: ImageRow, grid: Grid, progress: Progress) -> None:
        encoder, pixels = get_encoder(self.store.features, progress), load_image(self.store.images.read(image)).pixels
        records = parallel_map(lambda frame: packing.pack(encode_part(encoder, pixels, frame)), grid.frames[1:])
        self._tiles(grid).write(image, np.concatenate(list(records)))
        self.tiled += 1

    def _tiles(self, grid: Grid) -> Tiles:
        if grid not in self._by_grid:
            folder = self.store.cache(f"{self.store.features}-{_LAYOUT}-tiles") / f"{grid.columns}x{grid.rows}"
            self._by_grid.setdefault(grid, Tiles(folder, packing.RECORD.itemsize * grid.columns * grid.rows))
        return self._by_grid[grid]


def _needing(images: Iterable[ImageRow], tile_side: int) -> Iterable[tuple[ImageRow, Grid]]:
    grids = ((image, grid_for(image.width, image.height, tile_side)) for image in (images if tile_side else ()))
    return ((image, grid) for image, grid in grids if grid != WHOLE)
