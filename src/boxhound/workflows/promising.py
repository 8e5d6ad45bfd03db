"""Which images of a selective pool should get windows: those that look like the positives, and some at random."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import zip_longest

import numpy as np

from boxhound.detector.windows import Array
from boxhound.parallel import Progress
from boxhound.search.best import best_places
from boxhound.selection.queue import Queue
from boxhound.store.images import Ids
from boxhound.workflows.checks import CHECK_EVERY
from boxhound.workflows.ingest import give_windows
from boxhound.workflows.pool import Pool
from boxhound.workflows.surveying import draws
from boxhound.workflows.training import Knowledge

_STAGE = "Encoding promising images"

_LEAST_READY = 48  # unanswered images with windows, to choose from
_NEAREST, _NEAREST_PER_ANSWER = 24, 3  # over all classes
_RANDOM_PER_ANSWER = 1.25  # a fifth of them are checks, and every fifth answer needs one
_SEEKING, _SEEKING_PER_ANSWER = 256, 16  # random ones, while a class has no positive and few `_LEADS`
_LEADS = 3
_WAITED_FOR, _AT_ONCE = 32, 16  # images for each answer, by a loop that is not live; and between its rankings
_MOST_POSITIVES = 256  # of each class
_SURE = 0.35  # the score at which an unanswered image counts as a positive
_SHARE_OF_BEST = 0.6
_SURE_WEIGHT, _EMPTY_WEIGHT = 0.5, 0.25


class Promoter:
    """The choice depends only on what the project holds, so it stops growing when the answers stop."""

    def __init__(self, pool: Pool, seed: int, progress: Progress) -> None:
        self.least_ready = _LEAST_READY
        self._pool, self._seed, self._progress = pool, seed, progress
        self._only: list[int] | None = None
        self._gone: set[int] = set()  # their files are
        self._answered: int | None = None
        self._allowance = 0

    @contextmanager
    def keeping_to(self, answerable: Collection[int]) -> Iterator[None]:
        self._only, self._answered = list(answerable), None
        try:
            yield
        finally:
            self._only = None

    def wanted(self, known: Knowledge, queue: Queue, top_scores: Array) -> list[int]:
        """Those that lack windows, most wanted first."""
        pool, answered = self._pool, len(known.labels)
        every = np.arange(pool.store.images.last_id() + 1)
        free = every > 0 if self._only is None else np.isin(every, self._only)
        free[[*self._gone, *pool.store.answers.skipped()]] = False
        lacking, drawn = free & ~pool.records.holds(every), draws(every, self._seed, 3)

        def at_random(among: np.ndarray, count: int) -> Ids:
            ids = np.flatnonzero(among)
            return ids[best_places(-drawn[ids], count)]

        scores = np.nan_to_num(top_scores).T
        leads = zip(known.names, (scores >= _SURE).sum(axis=1), strict=True)
        seeking = any(not known.holding[name] and count < _LEADS for name, count in leads)
        explored = _SEEKING + _SEEKING_PER_ANSWER * answered if seeking else round(_RANDOM_PER_ANSWER * answered)
        lists = [at_random(free, explored)]
        if (ready := int(free[queue.ids].sum())) < self.least_ready:
            lists.append(at_random(lacking, self.least_ready - ready))
        # Scores from a name alone can all be low, so at first the best are followed whatever they score.
        sure = [queue.ids[each > min(_SURE, _SHARE_OF_BEST * each.max(initial=0))] for each in scores]
        queries = [self._query(known, *each) for each in zip(known.names, sure, strict=True)]
        if queries := [each for each in queries if each.any()]:
            count = (_NEAREST + _NEAREST_PER_ANSWER * answered) // len(queries) + 1
            # A check must be a fair draw, so it gets windows by chance alone.
            found = pool.looks.nearest(np.stack(queries), count, self._progress)
            lists += [ids[(ids < len(every)) & (ids % CHECK_EVERY > 0)] for ids, _ in found]
        by_turns = zip_longest(*(ids[lacking[ids]].tolist() for ids in lists))
        return list(dict.fromkeys(image for row in by_turns for image in row if image))

    def encode(self, ids: list[int], progress: Progress) -> None:
        rows = self._pool.store.images.some(ids)
        lost = give_windows(self._pool, rows.values(), progress, _STAGE)
        self._gone |= {*(image.id for image in lost), *(set(ids) - rows.keys())}

    def promote(self, known: Knowledge, queue: Queue, top_scores: Array) -> bool:
        """Encode the most wanted, as many as the answers since the last time pay for. Says whether there were any."""
        if self._answered != len(known.labels):
            if self._answered is None:
                self._pool.looks.complete(self._progress)
            new = 0 if self._answered is None else len(known.labels) - self._answered
            self._allowance = _WAITED_FOR * new if new > 0 else _SEEKING + _LEAST_READY
            self._answered = len(known.labels)
        if wanted := self._allowance and self.wanted(known, queue, top_scores)[: min(self._allowance, _AT_ONCE)]:
            self._allowance -= len(wanted)
            self.encode(wanted, self._progress)
        return bool(wanted)

    def _query(self, known: Knowledge, name: str, sure: Ids) -> Array:
        """Towards the images that hold the class, or that the detector is `sure` of; and away from empty ones."""

        def total(ids: list[int] | Ids) -> tuple[Array, int]:
            vectors = self._pool.looks.held(ids[-_MOST_POSITIVES:])[1]
            return vectors.sum(axis=0), len(vectors)

        given = {image: labels for image, labels in known.labels.items() if name in labels.answered}
        holds = {image: name in labels.crowded or name in labels.boxes.labels for image, labels in given.items()}
        (found, count), (guessed, guesses) = total([image for image in holds if holds[image]]), total(sure)
        if not count + guesses:
            return found
        empty, empties = total([image for image in holds if not holds[image]])
        query = (found + _SURE_WEIGHT * guessed) / (count + _SURE_WEIGHT * guesses)
        query -= _EMPTY_WEIGHT * empty / (empties + 1)
        return query / (np.linalg.norm(query) + 1e-9)
