"""The features of images' tiles, in a file for each image and grid. Only some images have them, of many sizes."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from boxhound.files import write_file
from boxhound.store.images import ImageRow


class Tiles:
    """For one grid, whose features take `size` bytes. `has` must have said yes before an image is read."""

    def __init__(self, folder: Path, size: int) -> None:
        self._folder, self._size = folder, size
        self._found: dict[int, Path] = {}

    def write(self, image: ImageRow, records: NDArray[np.void]) -> None:
        write_file(self._folder / image.sha256, (content := records.tobytes()) + _check(content))

    def has(self, image: ImageRow) -> bool:
        if image.id not in self._found and (path := self._folder / image.sha256).is_file():
            content = memoryview(path.read_bytes())
            if content[self._size :] == _check(content[: self._size]):
                self._found[image.id] = path
        return image.id in self._found

    def read(self, ids: Sequence[int]) -> NDArray[np.uint8]:
        """(images, size)"""
        return np.stack([np.fromfile(self._found[image], np.uint8, self._size) for image in ids])


def _check(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(4)
