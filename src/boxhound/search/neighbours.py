"""The nearest of a growing list of unit vectors: among few by an exact scan, and among many by codes, re-ranked."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from boxhound.parallel import Progress, parallel_map, silent
from boxhound.search.best import best_places
from boxhound.search.codes import DEFAULT_BITS, DEFAULT_CODE, learn_code
from boxhound.search.codes.coder import Array, Coder, Codes
from boxhound.search.hamming import Index, index_for

Rows = NDArray[np.intp]

MOST_EXACT = 8_000_000  # values, in all the vectors

_SAMPLED = 10_000
_OUTGROWN = 4  # times the vectors that the codes were learned among
_AT_ONCE = 8192
_RERANKED, _RERANKED_FOR_EACH = 200, 2


class Neighbours:
    """Vectors are known by their rows, which `read` takes. A given `code` is used however few they are.

    For one thread at a time.
    """

    def __init__(self, read: Callable[[Rows], Array], width: int, code: tuple[str, int] | None = None) -> None:
        self.count = 0
        self._read, self._code = read, code or (DEFAULT_CODE, DEFAULT_BITS)
        self._exact = np.empty((0 if code else MOST_EXACT // width, width), np.float32)
        self._coder: Coder | None = None
        self._index: Index = None
        self._learned_at = 0

    @property
    def coded(self) -> bool:
        return self.count > len(self._exact)

    def grow(self, count: int, progress: Progress = silent) -> None:
        if count <= self.count:
            return
        if count <= len(self._exact):
            self._exact[self.count : count] = self._read(np.arange(self.count, count))
        elif self._coder and count < _OUTGROWN * self._learned_at:
            for codes in self._encode(self._coder, self.count, count, progress):
                self._index.add(codes)
                self.count += len(codes)
        else:
            rows = np.sort(np.random.default_rng(0).choice(count, min(count, _SAMPLED), replace=False))
            coder = learn_code(self._read(rows), *self._code)
            self._index = index_for(np.concatenate(list(self._encode(coder, 0, count, progress))), _RERANKED)
            self._coder, self._learned_at = coder, count
        self.count = count

    def nearest(self, queries: Array, count: int) -> Iterator[tuple[Rows, Array]]:
        """For each query, up to `count` rows and their cosines, nearest first."""
        if not self._coder:
            for cosines in queries @ self._exact[: self.count].T:
                yield _best(np.arange(self.count), cosines, count)
            return
        wanted = min(self.count, _RERANKED + _RERANKED_FOR_EACH * count)
        for query, found in zip(queries, self._index.search(self._coder.encode(queries), wanted)[1], strict=True):
            rows = np.sort(found[found >= 0])
            yield _best(rows, self._read(rows) @ query, count)

    def to_arrays(self) -> dict[str, Any]:
        """Of one that is `coded`."""
        assert self._coder
        index = faiss.serialize_index_binary(self._index)
        return self._coder.to_arrays() | {"index": index, "learned at": self._learned_at}

    def restore(self, arrays: Mapping[str, Any]) -> None:
        self._coder, self._index = Coder.from_arrays(arrays), faiss.deserialize_index_binary(arrays["index"])
        self.count, self._learned_at = self._index.ntotal, int(arrays["learned at"])

    def _encode(self, coder: Coder, start: int, end: int, progress: Progress) -> Iterator[Codes]:
        blocks = [np.arange(at, min(at + _AT_ONCE, end)) for at in range(start, end, _AT_ONCE)]
        for rows, codes in zip(blocks, parallel_map(lambda rows: coder.encode(self._read(rows)), blocks), strict=True):
            yield codes
            if len(blocks) > 1:
                progress("Indexing", int(rows[-1]) + 1 - start, end - start)


def _best(rows: Rows, cosines: Array, count: int) -> tuple[Rows, Array]:
    some = best_places(cosines, count)
    return rows[some], cosines[some]
