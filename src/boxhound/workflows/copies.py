"""Find an image's copies in a project: for the crawl, for `duplicates`, and to keep measurements fair."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import closing, suppress

import numpy as np
from numpy.typing import NDArray

from boxhound.errors import UnreadableImageError
from boxhound.images import Picture, load_image
from boxhound.parallel import Progress, batched, parallel_map, silent
from boxhound.search.alignment import SIDE, thumbnail
from boxhound.search.copies import LEAST_COSINE, SHORTLIST, Fingerprint, Likeness, likeness
from boxhound.store import Store
from boxhound.store.images import Ids, ImageRow
from boxhound.workflows.looks import Looks

_SEARCHED = 32, 512, 8192  # neighbours; more only while they are all but identical, and none has been compared
_ALL_BUT_IDENTICAL = 0.9
_AT_ONCE = 64


def fingerprint(picture: Picture) -> Fingerprint:
    return Fingerprint(thumbnail(picture.pixels), (picture.width, picture.height))


class Copies:
    """Each image is compared with those that were before it. Given `among`, only with those. Threads may share it."""

    def __init__(self, store: Store, looks: Looks, least_side: int, among: Collection[int] | None = None) -> None:
        self._store, self._stored, self._looks, self._least_side = store, store.fingerprints, looks, least_side
        self._among = None if among is None else looks.held(self._stored.compared(among))

    def matches(self, look: NDArray[np.floating], given: Fingerprint) -> dict[int, Likeness]:
        """The images that are near this one, by id."""
        found = {
            image: likeness(given, self.fingerprint_of(image)) for image in self._shortlist(look.astype(np.float32))
        }
        return {image: each for image, each in found.items() if each.near}

    def add(self, image: int, given: Fingerprint, matches: Mapping[int, Likeness]) -> None:
        copies = [other for other, each in matches.items() if each.copy]
        self._stored.add(image, given.thumbnail.tobytes(), matches, copies)

    def compare(self, ids: Iterable[int] | Ids, progress: Progress = silent) -> None:
        """Catch up with those of these images that were added without it."""

        def read(image: ImageRow) -> tuple[int, Fingerprint] | None:
            with suppress(UnreadableImageError):
                return image.id, fingerprint(load_image(self._store.images.read(image), self._least_side))
            return None

        given = np.fromiter(ids, np.intp)
        waiting = np.setdiff1d(given[self._looks.records.holds(given)], list(self._stored.compared(given)))
        with closing(parallel_map(read, self._store.images.each(waiting))) as made:
            for done, batch in enumerate(batched(made, _AT_ONCE), 1):
                self._looks.index(progress)
                with self._store.database.transaction():
                    for image, each in filter(None, batch):
                        self.add(image, each, self.matches(self._looks.read([image])[0], each))
                if len(waiting) > _AT_ONCE:
                    progress("Comparing", min(done * _AT_ONCE, len(waiting)), len(waiting))

    def _shortlist(self, look: NDArray[np.float32]) -> list[int]:
        if self._among:
            best = np.argsort(-(cosines := self._among[1] @ look))[:SHORTLIST]
            return self._among[0][best[cosines[best] >= LEAST_COSINE]].tolist()
        for count in _SEARCHED:
            ((ids, cosines),) = self._looks.nearest(look[None], count)
            compared = self._stored.compared(near := ids[cosines >= LEAST_COSINE].tolist())
            if compared or len(near) < count or cosines[-1] < _ALL_BUT_IDENTICAL:
                break
        return [image for image in near if image in compared][:SHORTLIST]

    def fingerprint_of(self, image: int) -> Fingerprint:
        pixels, width, height = self._stored.thumbnail(image)
        return Fingerprint(np.frombuffer(pixels, np.uint8).reshape(SIDE, SIDE), (width, height))
