"""Hyperplane hashing (Jain, Vijayanarasimhan and Grauman, 2010): find points near a hyperplane by their codes alone."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

HASHES = 512  # of two bits each


class HyperplaneHash:
    """A point x hashes to [sign u·x, sign v·x], and a normal w to [sign u·w, sign -v·w].

    At an angle θ between them, both bits agree with chance (θ/π)(1 - θ/π), which is highest on the hyperplane.
    """

    def __init__(self, width: int, seed: int, hashes: int = HASHES) -> None:
        self._lines = np.random.default_rng(seed).standard_normal((width, 2 * hashes), np.float32)

    def points(self, vectors: Array) -> NDArray[np.uint8]:
        return _packed(*np.hsplit(vectors @ self._lines >= 0, 2))

    def planes(self, normals: Array) -> NDArray[np.uint8]:
        first, second = np.hsplit(normals @ self._lines, 2)
        return _packed(first >= 0, -second >= 0)


def _packed(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """With a parity bit, any two hashes that differ do so in two bits. So Hamming distance counts the misses."""
    return np.packbits(np.hstack([first, second, first ^ second]), axis=1)


class CodeIndex:
    """The codes of many images' windows."""

    def __init__(self) -> None:
        import faiss  # slow to import

        self.images: dict[int, int] = {}  # how many windows each has
        self._index = faiss.IndexBinaryFlat(3 * HASHES)

    def __len__(self) -> int:
        return self._index.ntotal

    def add(self, image: int, codes: NDArray[np.uint8]) -> None:
        self._index.add(codes)
        self.images[image] = len(codes)

    def nearest(self, queries: NDArray[np.uint8], count: int, among: list[int]) -> dict[int, NDArray[np.intp]]:
        """The `count` windows with the most collisions for each query, by image."""
        import faiss

        ids, counts = np.array(list(self.images), np.intp), np.array(list(self.images.values()), np.intp)
        allowed = faiss.IDSelectorBitmap(np.packbits(np.repeat(np.isin(ids, among), counts), bitorder="little"))
        rows = np.unique(self._index.search(queries, count, params=faiss.SearchParameters(sel=allowed))[1])
        rows, starts = rows[rows >= 0], counts.cumsum() - counts
        pieces = np.split(rows, np.searchsorted(rows, starts[1:])) if len(ids) else []
        return {int(image): own - start for image, own, start in zip(ids, pieces, starts, strict=True) if len(own)}
