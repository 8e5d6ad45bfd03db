"""The cell of each window in a large pool. It is worked out when first needed, and kept in the cache."""

import math
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict
from hashlib import sha256

import numpy as np

from boxhound.features.layout import WINDOW_WIDTH, WINDOWS
from boxhound.parallel import Progress, batched, parallel_map
from boxhound.selection.cells import Array, Cells, Lists, Placed
from boxhound.store.arrays import load_arrays, save_arrays
from boxhound.store.images import Ids, Images
from boxhound.store.records import Records
from boxhound.workflows.methods.base import Source

_SAMPLED, _SAMPLED_WINDOWS = 1024, 48  # images, and windows of each
_OUTGROWN = 8  # times the images that the cells were learned among
_READ_AT_ONCE, _WRITTEN_AT_ONCE = 16, 512
_ENTRIES = 8192  # that a look-up reads, times the square root of the pool's size
_STAGE = "Indexing windows"


class WindowIndex:
    """For pretrained features. Threads may share it."""

    def __init__(self, source: Source, features: Records, images: Images) -> None:
        self.centre = np.zeros(0, np.float32)  # the mean of the images' whole vectors
        self._source, self._features, self._images = source, features, images
        self._lock = threading.Lock()
        self._learned_at = self._followed = 0
        self._edition = -1
        self._listed: Ids = np.zeros(0, np.intp)

    def follow(self, progress: Progress) -> None:
        """Catch up with the images that have windows."""
        with self._lock:
            features, count = self._features, len(self._features)
            if self._edition != features.edition() or count >= _OUTGROWN * self._learned_at:
                self._open(count, progress)
            ids, stamps = features.owners(slice(self._followed, count)), features.stamps(slice(self._followed, count))
            self._place(ids[(ids > 0) & ~self._placed.holds(ids, stamps)], progress)
            ids = ids[self._placed.holds(ids, stamps)]
            for start in range(0, len(ids), 8 * _WRITTEN_AT_ONCE):
                self._lists.add(self.cells_of(ids[start : start + 8 * _WRITTEN_AT_ONCE]))
            self._listed, self._followed = np.concatenate([self._listed, ids]), count

    def cells_of(self, ids: Sequence[int] | Ids) -> Placed:
        return self._placed.read(ids).view("<u2")

    def has(self, ids: Ids) -> np.ndarray:
        return self._placed.holds(ids)

    def estimates(self, worth: Array) -> tuple[Ids, Array]:
        """Every image, and what its windows would add up to if each had its cell's `worth`."""
        with self._lock:
            return self._listed, self._lists.sums(worth, _ENTRIES * math.isqrt(len(self._listed)))

    def _open(self, count: int, progress: Progress) -> None:
        source = self._source
        arrays = load_arrays(path := source.cache("-cells.npz"))
        if not arrays or count >= _OUTGROWN * arrays["count"]:
            progress(_STAGE, 0, count)
            ids = self._features.owners()
            ids = np.random.default_rng(0).permutation(ids[ids > 0])[:_SAMPLED].tolist()
            windows, wholes = map(np.concatenate, zip(*parallel_map(self._sample, ids), strict=True))
            arrays = {"count": count, "centre": wholes.mean(axis=0), **asdict(Cells.learn(windows))}
            for older in path.parent.glob(f"{path.stem}-*"):
                with suppress(OSError):
                    older.unlink()
            save_arrays(path, arrays)
        self._cells, self.centre = Cells(arrays["axes"], arrays["centres"]), arrays["centre"]
        self._placed = Records(
            source.cache(f"-cells-{sha256(self._cells.centres.tobytes()).hexdigest()[:12]}"), 2 * WINDOWS
        )
        self._lists, self._listed, self._followed = Lists(), np.zeros(0, np.intp), 0
        self._learned_at, self._edition = int(arrays["count"]), self._features.edition()

    def _sample(self, image: int) -> tuple[Array, Array]:
        features, rows = (
            self._source.read([image]),
            np.random.default_rng(image).permutation(WINDOWS)[:_SAMPLED_WINDOWS],
        )
        return (features.embeddings @ np.eye(WINDOW_WIDTH, dtype=np.float32))[0, rows], features.whole

    def _place(self, ids: Ids, progress: Progress) -> None:
        def place(some: list[int]) -> Placed:
            return self._cells.place(self._source.read(some).embeddings)

        for start in range(0, len(ids), _WRITTEN_AT_ONCE):
            if rows := self._images.some(ids[start : start + _WRITTEN_AT_ONCE]):
                with closing(parallel_map(place, batched(rows, _READ_AT_ONCE))) as placed:
                    self._placed.write(list(rows.values()), np.concatenate(list(placed)).astype("<u2"))
            if len(ids) > _WRITTEN_AT_ONCE:
                progress(_STAGE, min(start + _WRITTEN_AT_ONCE, len(ids)), len(ids))
