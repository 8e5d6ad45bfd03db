"""Find the images of a large pool that are worth most, while scoring a number that grows as its square root."""

import math
from collections.abc import Callable

import numpy as np

from boxhound.boxes import Floats
from boxhound.detector.windows import Array
from boxhound.search.best import best_places
from boxhound.selection.cells import Tally
from boxhound.store.images import Ids
from boxhound.workflows.window_index import WindowIndex

# Scores images exactly. It gives what each is worth, and (images, windows): how much of that each window brings.
Measure = Callable[[Ids], tuple[Floats, Array]]

MOST_SCANNED = 5000  # images; up to here, all of them are scored

_ROUND = 3  # images, times the square root of the pool's size
_THRIFT = 0.25  # rounds shrink by this power of the number of classes, since each adds to an image's cost
_LEAST_ROUND = 440  # images; a smaller sample misses whole scenes
_MOST_ROUNDS = 12
_LEADERS = 512  # the search goes on while these keep changing
_SETTLED = 0.01  # the share of them that a round may bring in, and still be the last
_FOLLOWED, _ALIKE_SHARE = 32, 0.4  # leaders whose look-alikes are scored, and their share of a round
_SAME_SCENE = 0.6  # a leader that another's look-alikes hold with this share of its worth is not followed
_FADING = 2  # the power of its cosine by which a look-alike is expected to fall short
_RANDOM, _RANDOM_AT_FIRST = 1.25, 4  # rounds' worth
_MEMORY = 0.85  # what is left, after each search, of the trust in an image's old score


class Shortlister:
    """It remembers what it found, since a model changes little from one answer to the next."""

    def __init__(self, index: WindowIndex) -> None:
        self._index = index
        self._worth, self._trust = np.zeros((2, 0), np.float32)  # by id

    def search(self, ids: Ids, measure: Measure, rng: np.random.Generator, classes: int = 1) -> None:
        """Call `measure` on some of `ids`, in rounds: first on the last search's leaders and a random sample.

        The index must have caught up.
        """
        index, tally = self._index, Tally()
        size = max(_LEAST_ROUND, math.ceil(_ROUND * math.sqrt(len(ids)) / classes**_THRIFT))
        sampled = min(len(ids), int(size * (_RANDOM if len(self._worth) else _RANDOM_AT_FIRST)))
        more = (0, max(0, int(ids.max()) + 1 - len(self._worth)))
        self._worth, self._trust = np.pad(self._worth, more), _MEMORY * np.pad(self._trust, more)
        waiting, scored = np.zeros(len(self._worth), bool), np.zeros(0, np.intp)
        waiting[ids] = True

        some = np.union1d(_best(ids, self._worth[ids], size), rng.choice(ids, sampled, replace=False))
        for number in range(_MOST_ROUNDS):
            worth, shares = measure(some)
            self._worth[some], self._trust[some], waiting[some], scored = worth, 1, False, np.r_[scored, some]
            # Windows in doubt add up under a square root.
            parts = shares * (worth**2 / (shares.sum(axis=1) + 1e-30))[:, None]
            tally.add(index.cells_of(some[held := index.has(some)]), parts[held])
            leaders = _best(scored, self._worth[scored], _LEADERS)
            new = leaders[np.isin(leaders, some)]
            if (number and len(new) <= _SETTLED * _LEADERS) or not waiting.any():
                return
            alike = self._alike(leaders, waiting, math.ceil(_ALIKE_SHARE * size))
            waiting[alike] = False
            if not len(some := np.r_[alike, self._likeliest(tally, waiting, size - len(alike))]):
                return

    def _likeliest(self, tally: Tally, waiting: np.ndarray, count: int) -> Ids:
        ids, sums = self._index.estimates(tally.means)
        wanted = np.flatnonzero((ids < len(waiting)) & waiting.take(ids, mode="clip"))
        ids, trust = ids[wanted], self._trust[ids[wanted]]
        return np.unique(_best(ids, trust * self._worth[ids] + (1 - trust) * np.sqrt(sums[wanted]), count))

    def _alike(self, leaders: Ids, waiting: np.ndarray, count: int) -> Ids:
        """Cells are coarse. Frames of one video share whatever made them miss a leader."""
        hopes, followed = np.zeros(len(waiting), np.float32), 0
        for leader in leaders[self._index.has(leaders)].tolist():
            if hopes[leader] < _SAME_SCENE * self._worth[leader] and (followed := followed + 1) <= _FOLLOWED:
                ids, cosines = self._index.alike(leader, count)
                ids, cosines = ids[ids < len(hopes)], cosines[ids < len(hopes)].clip(0)
                hopes[ids] = np.maximum(hopes[ids], self._worth[leader] * cosines**_FADING)
        return _best(ids := np.flatnonzero(waiting & (hopes > 0)), hopes[ids], count)


def _best(ids: Ids, worth: Array, count: int) -> Ids:
    """Best first, and none that is worth nothing."""
    ids, worth = ids[worth > 0], worth[worth > 0]
    return ids[best_places(worth, count)]
