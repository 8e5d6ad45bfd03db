"""Fixed-size feature records in one memory-mapped file, with a slot for each image id."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from boxhound.store.images import ImageRow


class Records:
    """Writers never share a slot, so several processes can add at once.

    A slot ends with a stamp from its image's hash. One that is unwritten, cut short or another image's lacks it.
    """

    def __init__(self, path: Path, size: int) -> None:
        self._path = path
        self._slot = np.dtype([("record", "u1", size), ("stamp", "<u8")])
        self._mapped: NDArray[np.void] = np.zeros(0, self._slot)

    def write(self, image: ImageRow, record: NDArray[np.void]) -> None:
        with open(self._path, "r+b", opener=lambda path, flags: os.open(path, flags | os.O_CREAT, 0o666)) as file:
            file.seek((image.id - 1) * self._slot.itemsize)
            file.write(record.tobytes())
            file.flush()
            os.fsync(file.fileno())  # the stamp must never reach the disk first
            file.write(_stamp(image).to_bytes(8, "little"))

    def has(self, image: ImageRow) -> bool:
        slots = self._reaching(image.id)
        return image.id <= len(slots) and int(slots["stamp"][image.id - 1]) == _stamp(image)

    def read(self, ids: Sequence[int]) -> NDArray[np.uint8]:
        """(images, size). As plain bytes: numpy copies nested records field by field, which is far slower."""
        return self._reaching(max(ids))["record"][np.asarray(ids) - 1]

    def close(self) -> None:
        self._mapped = np.zeros(0, self._slot)

    def _reaching(self, image_id: int) -> NDArray[np.void]:
        mapped = self._mapped
        if image_id > len(mapped) and self._path.exists():
            count = self._path.stat().st_size // self._slot.itemsize
            if count > len(mapped):
                mapped = self._mapped = np.asarray(np.memmap(self._path, self._slot, "r", shape=count))
        return mapped


def _stamp(image: ImageRow) -> int:
    return int(image.sha256[:16], 16) | 1
