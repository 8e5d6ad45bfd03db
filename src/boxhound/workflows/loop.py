"""One turn of active learning: retrain, score the pool, and rank it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from boxhound.detector.model import Model
from boxhound.detector.suppression import best_scores
from boxhound.detector.windows import Array, batches
from boxhound.errors import BoxhoundError
from boxhound.parallel import Progress, parallel_map, silent
from boxhound.selection.queue import Queue, distinguish
from boxhound.selection.strategies import Survey, get_strategy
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
    def __init__(self, pool: Pool, strategy: str = "uncertainty", seed: int = 0, progress: Progress = silent) -> None:
        if seed < 0:
            raise BoxhoundError(f"The seed must be 0 or more, not {seed}.")
        self.pool = pool
        self.trainer = Trainer(pool, progress)
        self._strategy = get_strategy(strategy)
        self.seed = seed
        self._last: Turn | None = None
        self._scanned: list[int] = []
        self._scans: list[tuple[Array, Array, Array]] = []

    def turn(self) -> Turn:
        """Catch up with the project. If only images were added, only they are scored."""
        known = self.trainer.refresh()
        last, self._last = self._last, None
        if last and last.known.stamp == known.stamp:
            model = last.model
        else:
            model, self._scanned, self._scans = self.trainer.train(known), [], []

        images = dict(self.trainer.images)
        done = {image for image, labels in known.labels.items() if len(labels.answered) == len(known.classes)}
        new = sorted(images.keys() - done - set(self._scanned))
        self._scans += parallel_map(lambda some: self._scan(model, some), batches(new, 16))
        self._scanned += new
        self._last = self._rank(known, images, model, done)
        return self._last

    def _scan(self, model: Model, ids: Sequence[int]) -> tuple[Array, Array, Array]:
        features = self.pool.read(ids)
        logits = model.scorer(features)
        scores = best_scores(features.boxes, logits, _LEAST_LOGIT, _DISTINCT_WINDOWS)
        return scores, np.abs(logits).min(axis=1), features.whole

    def _rank(self, known: Knowledge, images: dict[int, ImageRow], model: Model, done: set[int]) -> Turn:
        ids, count = np.array(self._scanned, np.intp), len(known.classes)
        worth, looks, top = np.zeros(0), None, np.zeros((0, count), np.float32)
        if len(ids):
            scores, margins, whole = map(np.concatenate, zip(*self._scans, strict=True))
            survey = Survey(scores, margins, np.array([known.objects[name] for name in known.names]))
            by_class = self._strategy.worth(survey, np.random.default_rng([self.seed, len(done)])).copy()
            for row in np.flatnonzero(np.isin(ids, list(known.labels))):
                by_class[row] *= [name not in known.labels[ids[row]].answered for name in known.names]
            worth, top = by_class.sum(axis=1), scores[:, :, 0]
            looks = distinguish(whole) if self._strategy.varied else None

        # One draw for each id, so that the order of checks holds as the pool grows.
        draws = np.random.default_rng(self.seed).random(ids.max(initial=0) + 1)[ids]
        held = checks(images.values()).ids
        check_order = np.where([image in held for image in self._scanned], draws, np.nan)
        queue = Queue(ids, worth, looks, check_order, CHECK_EVERY, len(done), len(done & held))
        return Turn(known, images, model, queue, top)
