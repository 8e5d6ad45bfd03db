"""Recognise copies of an image. Whole-image vectors make a shortlist, and pixels decide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from boxhound.search.alignment import compare

_SHORTLIST = 4
_LEAST_COSINE = 0.4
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


class CopyIndex:
    def __init__(self, fingerprint_of: Callable[[int], Fingerprint]) -> None:
        self.ids: list[int] = []
        self._fingerprint_of = fingerprint_of
        self._wholes = np.zeros((0, 0), np.float32)

    def add(self, ids: Sequence[int], wholes: NDArray[np.floating]) -> None:
        start, end = len(self.ids), len(self.ids) + len(ids)
        if end > len(self._wholes):
            self._wholes = np.resize(self._wholes, (end + end // 2, wholes.shape[1]))
        self._wholes[start:end] = wholes
        self.ids += ids

    def matches(self, whole: NDArray[np.floating], fingerprint: Fingerprint) -> dict[int, Likeness]:
        """The images that are near this one, by id."""
        if not self.ids:
            return {}
        cosines = self._wholes[: len(self.ids)] @ whole.astype(np.float32)
        best = np.argpartition(-cosines, min(_SHORTLIST, len(cosines) - 1))[:_SHORTLIST]
        shortlist = (self.ids[row] for row in best if cosines[row] >= _LEAST_COSINE)
        found = {image: likeness(fingerprint, self._fingerprint_of(image)) for image in shortlist}
        return {image: each for image, each in found.items() if each.near}
