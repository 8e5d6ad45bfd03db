"""Fixed-size records of some of a project's images, in one memory-mapped file that only ever grows."""

import os
import threading
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from boxhound.errors import StorageError
from boxhound.store.images import Ids, ImageRow

_OWNER = np.dtype([("id", "<i8"), ("stamp", "<u8"), ("check", "<u4")])


class Records:
    """Threads and processes may share one. A second file says whose each record is, once that is safely on disk.

    An owner has a stamp from its image's hash, so a record never passes for another image's that has the same id.
    A record is checked when it is first read. If it is damaged it is dropped, and `repair` is asked to write it again.
    """

    def __init__(self, path: Path, size: int, repair: Callable[[Ids], object] = lambda ids: None) -> None:
        self._repair = repair
        self._edition = 0
        self._path, self._size = path, size
        self._owners_path = path.with_name(f"{path.name}-index")
        self._lock = threading.Lock()
        self._forget(None)

    def __len__(self) -> int:
        self._catch_up()
        return len(self.rows)

    def edition(self) -> int:
        """It rises when records have been lost."""
        self._catch_up()
        return self._edition

    def write(self, images: Sequence[ImageRow], records: NDArray[Any]) -> None:
        lock = FileLock(self._path.with_name(f"{self._path.name}-lock"))
        with lock, self._path.open("ab") as file, self._owners_path.open("ab") as owners:
            count = min(file.tell() // self._size, owners.tell() // _OWNER.itemsize)
            for each, size in ((owners, _OWNER.itemsize), (file, self._size)):
                if each.tell() > count * size:  # a write was cut short
                    each.truncate(count * size)
            file.write(content := memoryview(records.tobytes()))
            file.flush()
            os.fsync(file.fileno())
            checks = (zlib.crc32(content[at : at + self._size]) for at in range(0, len(content), self._size))
            rows = [(image.id, image.stamp, check) for image, check in zip(images, checks, strict=True)]
            owners.write(np.array(rows, _OWNER).tobytes())

    def has(self, image: ImageRow) -> bool:
        return self._has(image) or (self._catch_up() and self._has(image))

    def holds(self, ids: Ids, stamps: NDArray[np.uint64] | None = None) -> NDArray[np.bool_]:
        self._catch_up()
        slots = self._slots(ids)
        return slots >= 0 if stamps is None else (slots >= 0) & (self._owners["stamp"][slots] == stamps)

    def read(self, ids: Sequence[int] | Ids) -> NDArray[np.uint8]:
        """(images, size). As plain bytes: numpy copies nested records field by field, which is far slower."""
        slots = self._slots(wanted := np.asarray(ids, np.intp))
        if (slots < 0).any():
            if not self.holds(wanted).all():
                raise StorageError(f"{self._path.parent} was cleared while in use. Try again.")
            slots = self._slots(wanted)
        if not self.sound(slots).all():
            # Another thread may have found it first, and be making it.
            self._repair(wanted[~self.holds(wanted)])
            if not self.holds(wanted).all():
                self._edition += 1
                raise StorageError(f"Some of {self._path} was damaged, and is to be rebuilt. Try again.")
            return self.read(wanted)
        return self.rows[slots]

    def sound(self, slots: Ids) -> NDArray[np.bool_]:
        """Which of these `rows` are as they were written."""
        if len(new := np.unique(slots[~self._checked[slots]])):
            good = [zlib.crc32(self.rows[slot].data) for slot in new.tolist()] == self._owners["check"][new]
            self._checked[new[good]] = True
            if len(ids := (owners := self.owners(new[~good]))[owners > 0]):
                with self._lock, self._owners_path.open("r+b") as file:
                    for slot in new[~good].tolist():
                        file.seek(slot * _OWNER.itemsize)
                        file.write(bytes(_OWNER.itemsize))
                    self._slot_of[ids] = -1
                self._repair(ids)
        return self._checked[slots]

    def owners(self, slots: Ids | slice = slice(None)) -> Ids:
        """The image in each of `rows`, or 0 where a later record has taken its place."""
        places = np.arange(*slots.indices(len(self))) if isinstance(slots, slice) else slots
        ids = self._owners["id"][places]
        return np.where(self._slots(ids) == places, ids, 0)

    def stamps(self, slots: slice) -> NDArray[np.uint64]:
        return self._owners["stamp"][slots]

    def signature(self, count: int) -> int:
        """Differs, all but surely, if the first `count` records are others."""
        return int(self.stamps(slice(count)) @ np.arange(1, count + 1, dtype=np.uint64))

    def _has(self, image: ImageRow) -> bool:
        slot = self._slot_of[image.id] if image.id < len(self._slot_of) else -1
        return bool(slot >= 0 and self._owners["stamp"][slot] == image.stamp)

    def _slots(self, ids: Ids) -> Ids:
        return self._slot_of.take(ids, mode="clip")  # its last entry is always -1

    def _forget(self, file: int | None) -> None:
        self._file, self._slot_of, self._owners = file, np.full(1, -1, np.intp), np.zeros(1, _OWNER)
        self._checked = np.zeros(1, bool)
        self.rows: NDArray[np.uint8] = np.zeros((0, self._size), np.uint8)

    def _catch_up(self) -> bool:
        """Says whether there are new records."""
        with self._lock:
            file, count, known = None, 0, len(self.rows)
            with suppress(FileNotFoundError):
                # In this order, since owners are written last.
                owned, stat = self._owners_path.stat().st_size // _OWNER.itemsize, self._path.stat()
                file, count = stat.st_ino, min(owned, stat.st_size // self._size)
            if file != self._file or count < known:
                self._edition, known = self._edition + bool(known), 0
                self._forget(file)
            if count == known:
                return False
            new = np.fromfile(self._owners_path, _OWNER, count - known, offset=known * _OWNER.itemsize)
            new["id"][new["id"] >> 27 != 0] = 0  # damaged
            self._owners, self._checked = _grown(self._owners, count, 0), _grown(self._checked, count, 0)
            self._owners[known:count] = new
            self.rows = np.asarray(np.memmap(self._path, np.uint8, "r", shape=(count, self._size)))
            self._slot_of = _grown(self._slot_of, int(new["id"].max()) + 2, -1)
            self._slot_of[new["id"]] = np.arange(known, count)
            return True


def _grown(values: NDArray[Any], least: int, filler: int) -> NDArray[Any]:
    if len(values) >= least:
        return values
    return np.concatenate([values, np.full(least + least // 2 - len(values), filler, values.dtype)])
