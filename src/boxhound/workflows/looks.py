"""How a project's images look: one descriptor for each, and the search among them."""

import threading
from collections.abc import Collection, Sequence
from contextlib import closing, suppress

import numpy as np
from numpy.typing import NDArray

from boxhound.detector.windows import Array
from boxhound.errors import UnreadableImageError
from boxhound.features.descriptors import Descriptor
from boxhound.images import load_image
from boxhound.parallel import Progress, batched, parallel_map, silent
from boxhound.search.codes import DEFAULT_BITS, DEFAULT_CODE
from boxhound.store import Store
from boxhound.store.arrays import load_arrays, save_arrays
from boxhound.store.images import Ids, ImageRow
from boxhound.store.records import Records

Found = tuple[Ids, Array]  # images and their cosines, nearest first

_AT_ONCE = 256
_UNSAVED = 0.05  # of the codes; they are made again when the index is next opened


class Looks:
    """Threads may share it. A `code` and its bits are used however few the images are."""

    def __init__(self, store: Store, descriptor: Descriptor, code: tuple[str, int] | None = None) -> None:
        self.descriptor = descriptor
        self.records = Records(store.cache(f"{descriptor.name}-1.looks"), 2 * descriptor.width, self._describe)
        self._store, self._code = store, code
        name, bits = code or (DEFAULT_CODE, DEFAULT_BITS)
        self._index_path = store.cache(f"{descriptor.name}-1-{name}-{bits}{'-always' * bool(code)}.npz")
        self._lock = threading.Lock()
        self._edition, self._saved = -1, 0
        self._complete = 0, 0  # the edition, and the last image that was seen to

    def read(self, ids: Sequence[int] | Ids) -> Array:
        return _vectors(self.records.read(ids))

    def complete(self, progress: Progress = silent) -> None:
        """Describe the images that lack it, unless their files have gone."""
        edition, last = self._complete
        ids, stamps = self._store.images.stamps(last if edition == self.records.edition() else 0)
        self._describe(ids[~self.records.holds(ids, stamps)], progress)
        self._complete = self.records.edition(), int(ids.max(initial=last))

    def nearest(self, queries: Array, count: int, progress: Progress = silent) -> list[Found]:
        """For each query. An image's row may be gone."""
        with self._lock:
            self._follow(progress)
            found = [(self.records.owners(rows), cosines) for rows, cosines in self._neighbours.nearest(queries, count)]
        return [(ids[ids > 0], cosines[ids > 0]) for ids, cosines in found]

    def held(self, ids: Collection[int]) -> tuple[Ids, Array]:
        """Those of these images that have a descriptor, and theirs."""
        given = np.fromiter(ids, np.intp)
        return (held := given[self.records.holds(given)]), self.read(held)

    def index(self, progress: Progress = silent) -> None:
        """Do now what the next search would wait for."""
        with self._lock:
            self._follow(progress)

    def _describe(self, ids: Ids, progress: Progress = silent) -> None:
        def describe(image: ImageRow) -> tuple[ImageRow, NDArray[np.float16]] | None:
            with suppress(UnreadableImageError):
                pixels = load_image(self._store.images.read(image), self.descriptor.least_side).pixels
                return image, self.descriptor.describe(pixels)
            return None

        if len(ids):
            self.descriptor.load(progress)
            with closing(parallel_map(describe, self._store.images.each(np.sort(ids)))) as described:
                for done, batch in enumerate(batched(described, _AT_ONCE)):
                    progress("Describing", done * _AT_ONCE, len(ids))
                    if found := [each for each in batch if each]:
                        self.records.write([each[0] for each in found], np.array([each[1] for each in found]))
            progress("Describing", len(ids), len(ids))

    def _at(self, rows: Ids) -> Array:
        """A damaged one is like nothing. The one that takes its place comes at the end."""
        sound = self.records.sound(rows)
        return _vectors(self.records.rows[rows] * sound[:, None])

    def _follow(self, progress: Progress) -> None:
        from boxhound.search.neighbours import Neighbours  # FAISS is slow to import

        records, count = self.records, len(self.records)
        if self._edition != records.edition():
            self._edition, self._saved = records.edition(), 0
            self._neighbours = Neighbours(self._at, self.descriptor.width, self._code)
            arrays = load_arrays(self._index_path)
            if arrays and arrays["count"] <= count and arrays["signature"] == records.signature(arrays["count"]):
                self._neighbours.restore(arrays)
                self._saved = self._neighbours.count
        while self._neighbours.count < (count := len(records)):
            self._neighbours.grow(count, progress)
        if self._neighbours.coded and count > (1 + _UNSAVED) * self._saved:
            about = {"count": count, "signature": np.uint64(records.signature(count))}
            save_arrays(self._index_path, self._neighbours.to_arrays() | about)
            self._saved = count


def _vectors(rows: NDArray[np.uint8]) -> Array:
    return rows.view("<f2").astype(np.float32)
