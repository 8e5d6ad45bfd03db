"""Find the images of a large pool that are worth most, while scoring a number that grows as its square root."""

import math
from collections.abc import Callable

import numpy as np

from boxhound.boxes import Floats
from boxhound.detector.windows import Array
from boxhound.parallel import Progress
from boxhound.selection.cells import Tally
from boxhound.store.images import Ids
from boxhound.workflows.pool import Pool

# Scores images exactly. It gives what each is worth, and (images, windows): how much of that each window brings.
Measure = Callable[[Ids], tuple[Floats, Array]]

MOST_SCANNED = 5000  # images; up to here, all of them are scored

_ROUND = 3  # images, times the square root of the pool's size
_MOST_ROUNDS = 12
_LEADERS = 512  # the search goes on while these keep changing
_SETTLED = 0.01  # the share of them that a round may bring in, and still be the last
_FOLLOWED, _ALIKE_SHARE = 32, 0.4  # new leaders whose look-alikes are scored, and their share of a round
_FADING = 2  # the power of its cosine by which a look-alike is expected to fall short
_RANDOM, _RANDOM_AT_FIRST = 1.25, 4  # rounds' worth
_MEMORY = 0.85  # what is left, after each search, of the trust in an image's old score


class Shortlister:
    """It remembers what it found, since a model changes little from one answer to the next."""

    def __init__(self, pool: Pool, progress: Progress) -> None:
        self._pool, self._progress = pool, progress
        self._worth, self._trust = np.zeros((2, 0), np.float32)  # by id

    def search(self, ids: Ids, measure: Measure, rng: np.random.Generator) -> None:
        """Call `measure` on some of `ids`, in rounds: first on the last search's leaders and a random sample.

        The pool's window index must have caught up.
        """
        index, size, tally = self._pool.window_index, math.ceil(_ROUND * math.sqrt(len(ids))), Tally()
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
            alike = self._alike(new, waiting, math.ceil(_ALIKE_SHARE * size))
            waiting[alike] = False
            if not len(some := np.r_[alike, self._likeliest(tally, waiting, size - len(alike))]):
                return

    def _likeliest(self, tally: Tally, waiting: np.ndarray, count: int) -> Ids:
        ids, sums = self._pool.window_index.estimates(tally.means)
        wanted = np.flatnonzero((ids < len(waiting)) & waiting.take(ids, mode="clip"))
        ids, trust = ids[wanted], self._trust[ids[wanted]]
        return np.unique(_best(ids, trust * self._worth[ids] + (1 - trust) * np.sqrt(sums[wanted]), count))

    def _alike(self, leaders: Ids, waiting: np.ndarray, count: int) -> Ids:
        """Cells are coarse. Frames of one video share whatever made them miss a leader."""
        leaders, looks = self._pool.looks.held(leaders)
        if not len(leaders):
            return leaders
        chosen, likeness = [0], looks @ looks[0]
        while len(chosen) < min(_FOLLOWED, len(leaders)):  # each as unlike the others as can be
            chosen.append(int(likeness.argmin()))
            likeness = np.maximum(likeness, looks @ looks[chosen[-1]])
        hopes = np.zeros(len(waiting), np.float32)
        found = self._pool.looks.nearest(looks[chosen], count // 4 + 1, self._progress)
        for worth, (ids, cosines) in zip(self._worth[leaders[chosen]], found, strict=True):
            known = ids < len(waiting)
            np.maximum.at(hopes, ids[known], worth * cosines[known].clip(0) ** _FADING)
        return _best(ids := np.flatnonzero(waiting & (hopes > 0)), hopes[ids], count)


def _best(ids: Ids, worth: Array, count: int) -> Ids:
    """Best first, and none that is worth nothing."""
    ids, worth = ids[worth > 0], worth[worth > 0]
    some = np.argpartition(-worth, count)[:count] if count < len(ids) else np.arange(len(ids))
    return ids[some[np.argsort(-worth[some], kind="stable")]]
