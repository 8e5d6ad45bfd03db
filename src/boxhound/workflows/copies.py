"""Keep the copy index in step with a project."""

import threading
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from boxhound.images import Picture
from boxhound.search.alignment import SIDE, thumbnail
from boxhound.search.copies import CopyIndex, Fingerprint, Likeness
from boxhound.store import Store


def fingerprint(picture: Picture) -> Fingerprint:
    return Fingerprint(thumbnail(picture.pixels), (picture.width, picture.height))


class Copies:
    """Given `among`, it knows only those images. Threads may share it."""

    def __init__(self, store: Store, among: Collection[int] | None = None) -> None:
        self._stored = store.fingerprints
        self._among = among
        self._index = CopyIndex(self._fingerprint)
        self._last = 0
        self._lock = threading.Lock()

    def matches(self, whole: NDArray[np.floating], given: Fingerprint) -> dict[int, Likeness]:
        with self._lock:
            if new := self._stored.wholes(after=self._last):
                self._last = new[-1][0]
            if new := [row for row in new if self._among is None or row[0] in self._among]:
                self._index.add([row[0] for row in new], np.stack([np.frombuffer(row[1], "<f2") for row in new]))
        return self._index.matches(whole, given)

    def add(self, image: int, whole: NDArray[np.floating], given: Fingerprint, near: Collection[int]) -> None:
        self._stored.add(image, whole.astype("<f2").tobytes(), given.thumbnail.tobytes(), near)

    def _fingerprint(self, image: int) -> Fingerprint:
        pixels, width, height = self._stored.thumbnail(image)
        return Fingerprint(np.frombuffer(pixels, np.uint8).reshape(SIDE, SIDE), (width, height))
