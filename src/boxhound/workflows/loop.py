"""One turn of active learning: retrain, score the pool, and rank it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from boxhound.detector.model import Model
from boxhound.detector.tiling import Grid
from boxhound.detector.windows import Array
from boxhound.errors import BoxhoundError
from boxhound.parallel import Progress, silent
from boxhound.selection.queue import Queue
from boxhound.selection.strategies import get_strategy
from boxhound.selection.variety import REMEMBERED
from boxhound.store.images import Ids, ImageRow
from boxhound.workflows import shortlist
from boxhound.workflows.checks import CHECK_EVERY, checks
from boxhound.workflows.pool import Pool
from boxhound.workflows.promising import Promoter
from boxhound.workflows.ranking import Ranking
from boxhound.workflows.surveying import Surveyor, draws
from boxhound.workflows.training import Knowledge, Trainer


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

    @property
    def large(self) -> bool:
        """Whether only some of the pool is scored, and tiled."""
        return len(self.images) > shortlist.MOST_SCANNED

    def order(self, taken: Collection[int] = (), barred: Collection[int] = ()) -> Iterator[ImageRow]:
        return (self.images[image] for image in self.queue.order(taken, barred))


class Loop:
    """One that is `live` leaves the encoding of tiles and promising images to its caller."""

    def __init__(
        self, pool: Pool, strategy: str = "uncertainty", seed: int = 0, progress: Progress = silent, live: bool = False
    ) -> None:
        if seed < 0:
            raise BoxhoundError(f"The seed must be 0 or more, not {seed}.")
        self.pool = pool
        self.trainer = Trainer(pool, progress, live)
        self.promoter = Promoter(pool, seed, progress)
        self._strategy = get_strategy(strategy)
        self.seed = seed
        self._progress, self._live = progress, live
        self._last: Turn | None = None
        self._grids: dict[int, Grid] = {}
        self._surveyor = Surveyor(pool, self._strategy.reads, seed, progress)
        self._listed: tuple[object, Ids, Ids] = None, np.zeros(0, np.intp), np.zeros(0, np.intp)
        self._look = cache(lambda image: pool.read([image]).whole.copy())

    def turn(self) -> Turn:
        """Catch up with the project. If only images or their tiles were added, only they are scored."""
        turn = self._turn()
        while (
            self.trainer.selective and not self._live and self.promoter.promote(turn.known, turn.queue, turn.top_scores)
        ):
            turn = self._turn()
        return turn

    def finish(self) -> Turn:
        """The last turn, with its scores calibrated if that is due. It is slow, so call it when nobody is waiting."""
        turn = self._last or self.turn()
        if not self.trainer.finished(turn.known):
            self._last = turn = replace(turn, model=self.trainer.finish(turn.known, turn.model))
        return turn

    def _turn(self) -> Turn:
        known, images = self.trainer.refresh(), self.trainer.images
        large = len(images) > shortlist.MOST_SCANNED
        tiled = [images[image] for image in known.labels | known.validation] if large else images.values()
        if not self._live:
            self.pool.tile(tiled, known.tile_side, self._progress)
        before, self._grids = self._grids, self.pool.grids(tiled, known.tile_side)
        retiled = {image for image, _ in before.items() ^ self._grids.items()}
        last, self._last = self._last, None
        current = last and last.known.stamp == known.stamp and retiled.isdisjoint(known.labels)
        model = last.model if last and current else self.trainer.train(known)
        self._surveyor.use(model, self._grids, retiled, new_model=not current)

        if self._listed[0] is not images:
            held = np.fromiter(checks(images.values()).ids, np.intp)
            self._listed = images, np.sort(np.fromiter(images, np.intp, len(images))), held
        done = [image for image, labels in known.labels.items() if len(labels.answered) == len(known.classes)]
        ids = self._listed[1][~np.isin(self._listed[1], [*done, *known.aside])]
        if shortlisted := large and self._surveyor.can_shortlist():
            self.pool.window_index.follow(self._progress)
        answered = list(map(self._look, done[-REMEMBERED:] if self._strategy.varied else ()))
        centre = self.pool.window_index.centre if shortlisted else None
        ranking = Ranking(self._strategy, known, answered, centre, [self.seed, len(done)])

        if shortlisted:
            self._surveyor.shortlist(ids, len(known.labels), ranking)
        else:
            self._surveyor.survey(ids.tolist(), len(done), large, self.trainer.learner)
        self._last = Turn(known, images, model, *self._rank(ids, done, ranking, len(known.classes)))
        return self._last

    def _rank(self, ids: Ids, done: list[int], ranking: Ranking, classes: int) -> tuple[Queue, Array]:
        scanned, held = sorted(scans := self._surveyor.scans), self._listed[2]
        ids = np.r_[np.array(scanned, np.intp), ids[~np.isin(ids, scanned)]]
        # Images that are not scored, or that the model is blind to, come last and in random order.
        worth, looks = 1e-30 * draws(ids, self.seed, len(done), 2), None
        top = np.full((len(ids), classes), np.nan, np.float32)
        if scanned:
            gains, looks, top[: len(scanned)] = ranking.together({image: scans[image] for image in scanned})
            worth[: len(scanned)] += gains
        check_order = np.where(np.isin(ids, held), draws(ids, self.seed), np.nan)
        return Queue(ids, worth, looks, check_order, CHECK_EVERY, len(done), int(np.isin(done, held).sum())), top
