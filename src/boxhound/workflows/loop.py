"""One turn of active learning: retrain, score the pool, and rank it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from boxhound.boxes import Floats
from boxhound.detector.model import Model
from boxhound.detector.tiling import Grid
from boxhound.detector.windows import Array
from boxhound.errors import BoxhoundError
from boxhound.parallel import Progress, silent
from boxhound.selection.queue import Queue
from boxhound.selection.strategies import Survey, get_strategy
from boxhound.selection.variety import REMEMBERED, distinguish, spread
from boxhound.store.images import ImageRow
from boxhound.workflows.checks import CHECK_EVERY, checks
from boxhound.workflows.pool import Pool
from boxhound.workflows.scanning import Hashed, Scan, scan
from boxhound.workflows.training import Knowledge, Trainer

_GLANCED = 32  # images, of a pool that is slow to score, when only the suggestions need their scores


@dataclass(frozen=True)
class Turn:
    """What a turn leaves. It never changes, so other threads can read it while the next is under way."""

    known: Knowledge
    images: dict[int, ImageRow]
    model: Model
    queue: Queue
    top_scores: Array  # (images in the queue, classes): each one's highest, or NaN if it was not scored

    @cached_property
    def best_scores(self) -> Array:
        """For each class, the highest in the pool."""
        return np.nanmax(self.top_scores, axis=0, initial=0)

    def order(self, taken: Collection[int] = (), barred: Collection[int] = ()) -> Iterator[ImageRow]:
        return (self.images[image] for image in self.queue.order(taken, barred))


class Loop:
    """One that is `live` leaves the encoding of tiles to its caller."""

    def __init__(
        self, pool: Pool, strategy: str = "uncertainty", seed: int = 0, progress: Progress = silent, live: bool = False
    ) -> None:
        if seed < 0:
            raise BoxhoundError(f"The seed must be 0 or more, not {seed}.")
        self.pool = pool
        self.trainer = Trainer(pool, progress, live)
        self._strategy = get_strategy(strategy)
        self.seed = seed
        self._progress, self._live = progress, live
        self._last: Turn | None = None
        self._grids: dict[int, Grid] = {}
        self._scans: dict[int, Scan] = {}
        self._hashed = Hashed(pool, seed, progress)
        self._look = cache(lambda image: pool.read([image]).whole.copy())

    def turn(self) -> Turn:
        """Catch up with the project. If only images or their tiles were added, only they are scored."""
        known, images = self.trainer.refresh(), dict(self.trainer.images)
        if not self._live:
            self.pool.tile(images.values(), known.tile_side, self._progress)
        before, self._grids = self._grids, self.pool.grids(images.values(), known.tile_side)
        retiled = {image for image, _ in before.items() ^ self._grids.items()}
        last, self._last = self._last, None
        if last and last.known.stamp == known.stamp and retiled.isdisjoint(known.labels):
            model = last.model
        else:
            model, self._scans = self.trainer.train(known), {}

        done = {image for image, labels in known.labels.items() if len(labels.answered) == len(known.classes)}
        self._scans = {image: found for image, found in self._scans.items() if image not in retiled}
        self._scan(model, sorted(images.keys() - done), len(done))
        self._last = self._rank(known, images, model, done)
        return self._last

    def finish(self) -> Turn:
        """The last turn, with its scores calibrated if that is due. It is slow, so call it when nobody is waiting."""
        turn = self._last or self.turn()
        if not self.trainer.finished(turn.known):
            self._last = turn = replace(turn, model=self.trainer.finish(turn.known, turn.model))
        return turn

    def _scan(self, model: Model, ids: list[int], labelled: int) -> None:
        """Score those of the images that the strategy needs, unless this model has."""
        only, most = None, self.pool.method.ranked(labelled)
        if self._strategy.reads == "hashes" and (learner := self.trainer.learner):
            only = self._hashed.shortlist(learner, ids, self._grids)
            ids, self._scans = list(only), {}
        elif most is not None:
            draws = self._draws(ids, labelled, 1)
            ids = np.take(ids, draws.argsort()[: _GLANCED if self._strategy.reads == "nothing" else most]).tolist()
        new = set(ids) - self._scans.keys()
        for done, (image, found) in enumerate(scan(self.pool, model, new, self._grids, only), 1):
            self._scans[image] = found
            if most is not None:  # it is slow, and the live loop stops only at a step of progress
                self._progress("Ranking", done, len(new))

    def _draws(self, ids: Sequence[int] | np.ndarray, *salt: int) -> Floats:
        """One for each id, so that they hold as the pool grows."""
        places = np.asarray(ids, np.intp)
        return np.random.default_rng([self.seed, *salt]).random(places.max(initial=0) + 1)[places]

    def _rank(self, known: Knowledge, images: dict[int, ImageRow], model: Model, done: set[int]) -> Turn:
        ids, scanned = np.array(sorted(images.keys() - done), np.intp), sorted(self._scans)
        rows, top = np.searchsorted(ids, scanned), np.full((len(ids), len(known.classes)), np.nan, np.float32)
        # Images that are not scored, or that the model is blind to, come last and in random order.
        worth, looks = 1e-30 * self._draws(ids, len(done), 2), None
        if scanned:
            scores, margins, windows, whole = map(np.array, zip(*map(self._scans.__getitem__, scanned), strict=True))
            survey = Survey(scores, margins, windows, np.array([known.holding[name] for name in known.names]))
            by_class = self._strategy.worth(survey, np.random.default_rng([self.seed, len(done)])).copy()
            for row in np.flatnonzero(np.isin(scanned, list(known.labels))):
                by_class[row] *= [name not in known.labels[scanned[row]].answered for name in known.names]
            gains, top[rows] = by_class.sum(axis=1), scores[:, :, 0]
            if self._strategy.varied:
                latest = [image for image in known.labels if image in done][-REMEMBERED:]
                own, answered = np.split(distinguish(np.vstack([whole, *map(self._look, latest)])), [len(rows)])
                looks = np.zeros((len(ids), own.shape[1]), np.float32)
                gains, looks[rows] = spread(gains, own, answered), own
            worth[rows] += gains

        held = checks(images.values()).ids
        check_order = np.where([image in held for image in ids.tolist()], self._draws(ids), np.nan)
        queue = Queue(ids, worth, looks, check_order, CHECK_EVERY, len(done), len(done & held))
        return Turn(known, images, model, queue, top)
