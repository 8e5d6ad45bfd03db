"""Three of FAISS's ways to find the nearest codes, each set up for the codes at hand."""

import math
from collections.abc import Callable
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from boxhound.search.codes.coder import Codes

Index = Any  # one of FAISS's binary ones, with `add` and `search`

MOST_SCANNED = 200_000  # codes

_KEY_BITS, _RADIUS = 32, 3
_TRIED, _FLIPPED, _RECALL = 300, 0.15, 0.98
_TRAINED_PER_LIST = 40


def flat(codes: Codes) -> Index:
    """Compares every code."""
    (index := faiss.IndexBinaryFlat(8 * codes.shape[1])).add(codes)
    return index


def table(codes: Codes) -> Index:
    """Looks up every key within a Hamming ball, and finds nothing beyond it. For short codes."""
    # A key has as many of the code's bits as leave a few codes under each.
    index = faiss.IndexBinaryHash(8 * codes.shape[1], min(_KEY_BITS, max(_RADIUS + 1, len(codes).bit_length() - 2)))
    index.nflip = _RADIUS
    index.add(codes)
    return index


def inverted(codes: Codes, nearest: int = 10) -> Index:
    """Compares the codes in the nearest lists: as many as it takes to find nearly all of a sample's `nearest`."""
    bits, lists = 8 * codes.shape[1], math.ceil(math.sqrt(len(codes)))
    index, rng = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(bits), bits, lists), np.random.default_rng(0)
    index.cp.min_points_per_centroid = 1
    index.train(codes[rng.choice(len(codes), min(len(codes), _TRAINED_PER_LIST * lists), replace=False)])
    index.add(codes)
    # With some bits flipped: a code that is in the index is easier than a new one, the more so if it has near copies.
    tried = codes[rng.integers(len(codes), size=_TRIED)] ^ np.packbits(rng.random((_TRIED, bits)) < _FLIPPED, axis=1)
    exact = faiss.knn_hamming(tried, codes, count := min(nearest, len(codes)))[0]
    while index.nprobe < lists and recall(index.search(tried, count)[0], exact) < _RECALL:
        index.nprobe = min(lists, math.ceil(1.25 * index.nprobe))
    return index


INDEXES: dict[str, Callable[[Codes], Index]] = {"flat": flat, "table": table, "inverted": inverted}


def index_for(codes: Codes, nearest: int) -> Index:
    if len(codes) <= MOST_SCANNED:
        return flat(codes)
    return table(codes) if 8 * codes.shape[1] <= _KEY_BITS else inverted(codes, nearest)


def recall(found: NDArray[np.integer], exact: NDArray[np.integer]) -> float:
    """From (queries, k) distances. Many codes tie, and one as near as the true kth is as good."""
    return float((found <= exact[:, -1:]).mean())
