"""One turn of active learning: retrain, score the pool, and rank it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from boxhound.boxes import Floats
from boxhound.detector.model import Model
from boxhound.detector.suppression import best_scores
from boxhound.detector.tiling import Grid
from boxhound.detector.windows import Array, Windows, batches
from boxhound.errors import BoxhoundError
from boxhound.parallel import Progress, parallel_map, silent
from boxhound.selection.queue import Queue
from boxhound.selection.strategies import Survey, get_strategy
from boxhound.selection.variety import REMEMBERED, distinguish, spread
from boxhound.store.images import ImageRow
from boxhound.workflows.checks import CHECK_EVERY, checks
from boxhound.workflows.pool import Pool
from boxhound.workflows.training import Knowledge, Trainer

_DISTINCT_WINDOWS = 20
_LEAST_LOGIT = -3.0


@dataclass(frozen=True)
class Turn:
    """What a turn leaves. It never changes, so other threads can read it while the next is under way."""

    known: Knowledge
    images: dict[int, ImageRow]
    model: Model
    queue: Queue
    top_scores: Array  # (images in the queue, classes): each one's highest

    @cached_property
    def best_scores(self) -> Array:
        """For each class, the highest in the pool."""
        return self.top_scores.max(axis=0, initial=0)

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
        self._scans: dict[int, tuple[Array, Array, Array]] = {}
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
        new = batches(sorted((images.keys() - self._scans.keys() | retiled) - done), self._grids, 16)
        for (ids, _), scans in zip(new, parallel_map(partial(self._scan, model), new), strict=True):
            self._scans.update(zip(ids, zip(*scans, strict=True), strict=True))
        self._last = self._rank(known, images, model, done)
        return self._last

    def finish(self) -> Turn:
        """The last turn, with its scores calibrated if that is due. It is slow, so call it when nobody is waiting."""
        turn = self._last or self.turn()
        if not self.trainer.finished(turn.known):
            self._last = turn = replace(turn, model=self.trainer.finish(turn.known, turn.model))
        return turn

    def _scan(self, model: Model, batch: tuple[list[int], Grid]) -> tuple[Array, Array, Array]:
        """Jumping windows are left out: they would double the time, and seldom change which images are in doubt."""
        features = self.pool.read(*batch)
        windows = Windows(features, batch[1])
        logits = model.scorer(windows)
        scores = best_scores(windows.boxes, logits, _LEAST_LOGIT, _DISTINCT_WINDOWS)
        return scores, np.abs(logits).min(axis=1), features.whole[:: len(batch[1].frames)]

    def _rank(self, known: Knowledge, images: dict[int, ImageRow], model: Model, done: set[int]) -> Turn:
        ids, count = np.array(sorted(self._scans), np.intp), len(known.classes)
        worth: Floats = np.zeros(0)
        looks, top = None, np.zeros((0, count), np.float32)
        if len(ids):
            scores, margins, whole = map(np.array, zip(*map(self._scans.__getitem__, ids.tolist()), strict=True))
            survey = Survey(scores, margins, np.array([known.holding[name] for name in known.names]))
            by_class = self._strategy.worth(survey, np.random.default_rng([self.seed, len(done)])).copy()
            for row in np.flatnonzero(np.isin(ids, list(known.labels))):
                by_class[row] *= [name not in known.labels[ids[row]].answered for name in known.names]
            worth, top = by_class.sum(axis=1), scores[:, :, 0]
            if self._strategy.varied:
                latest = [image for image in known.labels if image in done][-REMEMBERED:]
                looks, answered = np.split(distinguish(np.vstack([whole, *map(self._look, latest)])), [len(ids)])
                worth = spread(worth, looks, answered)

        # One draw for each id, so that the order of checks holds as the pool grows.
        draws = np.random.default_rng(self.seed).random(ids.max(initial=0) + 1)[ids]
        held = checks(images.values()).ids
        check_order = np.where([image in held for image in ids.tolist()], draws, np.nan)
        queue = Queue(ids, worth, looks, check_order, CHECK_EVERY, len(done), len(done & held))
        return Turn(known, images, model, queue, top)
