"""Recognise copies of an image. Descriptors make a shortlist, and pixels decide."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boxhound.search.alignment import compare

SHORTLIST = 4
LEAST_COSINE = 0.4

_NEAR_DETAIL = 0.4
_COPY_DETAIL = 0.88
_COPY_CHANGE = 32  # grey levels; resampling alone comes near it
_RECOMPRESSED_CHANGE = 5


@dataclass(frozen=True)
class Fingerprint:
    thumbnail: NDArray[np.uint8]
    size: tuple[int, int]


@dataclass(frozen=True)
class Likeness:
    copy: bool  # resized, recompressed or lightly cropped, and otherwise the same
    near: bool  # a copy, or the same view with something changed


def likeness(first: Fingerprint, second: Fingerprint) -> Likeness:
    near = False
    for pair in ((first, second), (second, first)):  # the search can fail one way and succeed the other
        detail, change, moved = compare(pair[0].thumbnail, pair[1].thumbnail)
        # Frames from a fixed camera share their size and framing, and may differ by one small object.
        allowed = _COPY_CHANGE if moved or first.size != second.size else _RECOMPRESSED_CHANGE
        if detail >= _COPY_DETAIL and change <= allowed:
            return Likeness(True, True)
        near |= detail >= _NEAR_DETAIL
    return Likeness(False, near)
