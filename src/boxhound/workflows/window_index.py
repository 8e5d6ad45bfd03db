"""For a large pool, each window's cell and each image's code. They are worked out when first needed, and cached."""

import math
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict
from hashlib import sha256
from typing import Any

import numpy as np

from boxhound.features.layout import WINDOW_WIDTH, WINDOWS
from boxhound.parallel import Progress, batched, parallel_map, silent
from boxhound.search.codes import DEFAULT_BITS, learn_code
from boxhound.search.codes.coder import Coder
from boxhound.selection.cells import Array, Cells, Lists, Placed
from boxhound.store.arrays import load_arrays, save_arrays
from boxhound.store.images import Ids, Images
from boxhound.store.records import Records
from boxhound.workflows.methods.base import Source

_RECORD = np.dtype([("cells", "<u2", WINDOWS), ("code", "u1", DEFAULT_BITS // 8)])
_SAMPLED, _SAMPLED_WINDOWS = 1024, 48  # images, and windows of each
_OUTGROWN = 8  # times the images that the cells were learned among
_READ_AT_ONCE, _WRITTEN_AT_ONCE, _LISTED_AT_ONCE = 16, 512, 4096
_ENTRIES = 8192  # that a look-up reads, times the square root of the pool's size
_ALIKE = 100  # look-alikes that are to be found reliably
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
        self._codes: Any = None

    def follow(self, progress: Progress) -> None:
        """Catch up with the images that have windows."""
        from boxhound.search.hamming import index_for  # FAISS is slow to import

        with self._lock:
            features, count = self._features, len(self._features)
            if self._edition != features.edition() or count >= _OUTGROWN * self._learned_at:
                self._open(count, progress)
            ids, stamps = features.owners(new := slice(self._followed, count)), features.stamps(new)
            self._place(ids[(ids > 0) & ~self._placed.holds(ids, stamps)], progress)
            ids, codes = ids[self._placed.holds(ids, stamps)], [np.zeros((0, DEFAULT_BITS // 8), np.uint8)]
            for start in range(0, len(ids), _LISTED_AT_ONCE):
                self._lists.add((records := self._read(ids[start : start + _LISTED_AT_ONCE]))["cells"])
                codes.append(records["code"].copy())
            if len(self._listed):
                self._codes.add(np.concatenate(codes))
            else:
                self._codes = index_for(np.concatenate(codes), _ALIKE)
            self._listed, self._followed = np.concatenate([self._listed, ids]), count

    def has(self, ids: Ids) -> np.ndarray:
        return self._placed.holds(ids)

    def cells_of(self, ids: Ids) -> Placed:
        return self._read(ids)["cells"]

    def estimates(self, worth: Array) -> tuple[Ids, Array]:
        """Every image, and what its windows would add up to if each had its cell's `worth`."""
        with self._lock:
            return self._listed, self._lists.sums(worth, _ENTRIES * math.isqrt(len(self._listed)))

    def alike(self, image: int, count: int) -> tuple[Ids, Array]:
        """Images whose whole vectors are near this one's, and about their cosines."""
        with self._lock:
            (distances,), (rows,) = self._codes.search(self._read([image])["code"].copy(), count)
            return self._listed[rows[rows >= 0]], np.cos(np.pi * distances[rows >= 0] / DEFAULT_BITS)

    def _read(self, ids: Sequence[int] | Ids) -> Any:
        return self._placed.read(ids).view(_RECORD)[:, 0]

    def _open(self, count: int, progress: Progress) -> None:
        arrays = load_arrays(path := self._source.cache("-cells.npz"))
        if not arrays or count >= _OUTGROWN * arrays["count"]:
            progress(_STAGE, 0, 1)
            ids = self._features.owners()
            ids = np.random.default_rng(0).permutation(ids[ids > 0])[:_SAMPLED].tolist()
            windows, wholes = map(np.concatenate, zip(*parallel_map(self._sample, ids), strict=True))
            arrays = {"count": count, "centre": wholes.mean(axis=0)}
            arrays |= asdict(Cells.learn(windows)) | learn_code(wholes).to_arrays()
            for older in path.parent.glob(f"{path.stem}-*"):
                with suppress(OSError):
                    older.unlink()
            save_arrays(path, arrays)
            progress(_STAGE, 1, 1)
        self._cells, self._coder = Cells(arrays["axes"], arrays["centres"]), Coder.from_arrays(arrays)
        key = sha256(self._cells.centres.tobytes()).hexdigest()[:12]
        self._placed = Records(self._source.cache(f"-cells-{key}"), _RECORD.itemsize, self._place)
        self._lists, self._listed, self._followed = Lists(), np.zeros(0, np.intp), 0
        self.centre, self._learned_at, self._edition = arrays["centre"], int(arrays["count"]), self._features.edition()

    def _sample(self, image: int) -> tuple[Array, Array]:
        features, rows = self._source.read([image]), np.random.default_rng(image).permutation(WINDOWS)
        return (features.embeddings @ np.eye(WINDOW_WIDTH, dtype=np.float32))[
            0, rows[:_SAMPLED_WINDOWS]
        ], features.whole

    def _place(self, ids: Ids, progress: Progress = silent) -> None:
        def place(some: list[int]) -> Any:
            features, records = self._source.read(some), np.zeros(len(some), _RECORD)
            records["cells"] = self._cells.place(features.embeddings)
            records["code"] = self._coder.encode(features.whole)
            return records

        for start in range(0, len(ids), _WRITTEN_AT_ONCE):
            if rows := self._images.some(ids[start : start + _WRITTEN_AT_ONCE]):
                with closing(parallel_map(place, batched(rows, _READ_AT_ONCE))) as placed:
                    self._placed.write(list(rows.values()), np.concatenate(list(placed)))
            if len(ids) > _WRITTEN_AT_ONCE:
                progress(_STAGE, min(start + _WRITTEN_AT_ONCE, len(ids)), len(ids))
