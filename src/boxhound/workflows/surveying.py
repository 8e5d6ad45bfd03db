"""Choose which of a pool's images a turn scores: all, a sample, a shortlist, or those that hashing finds."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from boxhound.boxes import Floats
from boxhound.detector.learning import Learner
from boxhound.detector.model import Model
from boxhound.detector.tiling import Grid
from boxhound.detector.windows import Array
from boxhound.parallel import Progress, single_threaded_blas
from boxhound.selection.strategies import Reads
from boxhound.store.images import Ids
from boxhound.workflows.methods.base import Shortlist
from boxhound.workflows.pool import Pool
from boxhound.workflows.ranking import Ranking
from boxhound.workflows.scanning import Hashed, Scan, scan
from boxhound.workflows.shortlist import Shortlister

_FEW = 32  # images, of a pool that is slow to score, when only the suggestions need their scores
_SAMPLED = 1000  # images of a large pool, for a strategy that chooses by chance


def draws(ids: Sequence[int] | Ids, *seed: int) -> Floats:
    """A random number for each id, so that they hold as the pool grows."""
    places = np.asarray(ids, np.intp)
    return np.random.default_rng(seed).random(places.max(initial=0) + 1)[places]


class Surveyor:
    """It keeps a model's `scans` until there is another, so that only new images are scored."""

    def __init__(self, pool: Pool, reads: Reads, seed: int, progress: Progress) -> None:
        self.scans: dict[int, Scan] = {}
        self._pool, self._reads, self._seed, self._progress = pool, reads, seed, progress
        self._hashed, self._shortlister = Hashed(pool, seed, progress), Shortlister(pool.window_index)
        self._searched: Ids | None = None  # the images that this model's shortlist was chosen from

    def use(self, model: Model, grids: Mapping[int, Grid], retiled: Collection[int], new_model: bool) -> None:
        self._model, self._grids = model, grids
        self.scans = {} if new_model else {image: found for image, found in self.scans.items() if image not in retiled}
        self._searched = None if new_model else self._searched

    def can_shortlist(self) -> bool:
        return self._reads == "scores" and self._pool.method.shared_windows

    def survey(self, ids: list[int], labelled: int, large: bool, learner: Learner | None) -> None:
        only, most = None, self._pool.method.ranked(labelled) or (_SAMPLED if large else None)
        if self._reads == "hashes" and learner:
            only = self._hashed.shortlist(learner, ids, self._grids)
            ids, self.scans = list(only), {}
        elif most is not None:
            count = _FEW if self._reads == "nothing" and not large else most
            ids = np.take(ids, draws(ids, self._seed, labelled, 1).argsort()[:count]).tolist()
        self._score(ids, only)

    def shortlist(self, ids: Ids, answered: int, ranking: Ranking) -> None:
        def measure(some: Ids) -> tuple[Floats, Array]:
            scans = dict(scan(self._pool, self._model, listed := some.tolist(), self._grids, weights=weights))
            self.scans |= {image: found._replace(doubts=found.doubts[:0].copy()) for image, found in scans.items()}
            return ranking.alone({image: scans[image] for image in listed}), np.array([scans[i].doubts for i in listed])

        if self._searched is not None:
            self._score(ids[~np.isin(ids, self._searched)].tolist())
        elif len(ids):
            weights, rng = (
                (1 / (ranking.holding + 1)).astype(np.float32),
                np.random.default_rng([self._seed, answered, 4]),
            )
            with single_threaded_blas():
                self._shortlister.search(ids, measure, rng, len(weights))
        self._searched = ids

    def _score(self, ids: Iterable[int], only: Shortlist | None = None) -> None:
        new = set(ids) - self.scans.keys()
        for done, (image, found) in enumerate(scan(self._pool, self._model, new, self._grids, only), 1):
            self.scans[image] = found
            if not self._pool.method.shared_windows:  # it is slow, and the live loop stops only at a step of progress
                self._progress("Ranking", done, len(new))
