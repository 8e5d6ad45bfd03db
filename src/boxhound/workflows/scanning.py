"""Score a pool for ranking: all of it, a sample, or the windows that hashing finds."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from typing import NamedTuple

import numpy as np

from boxhound.detector.learning import Learner
from boxhound.detector.model import Model
from boxhound.detector.suppression import best_scores
from boxhound.detector.tiling import WHOLE, Grid
from boxhound.detector.windows import Array, batches
from boxhound.features.layout import WINDOWS
from boxhound.parallel import Progress, parallel_map
from boxhound.selection.hashing import CodeIndex, HyperplaneHash
from boxhound.workflows.methods.base import Batch, Shortlist
from boxhound.workflows.pool import Pool

RETRIEVED = 2000  # windows for each class, as in the paper
MOST_HASHED = 2_000_000  # windows

_DISTINCT_WINDOWS = 20
_LEAST_LOGIT = -3.0


class Scan(NamedTuple):
    """Of one image, or stacked for many."""

    scores: Array  # (classes, k): of its best distinct windows
    margins: Array  # (classes): the smallest distance of a logit from zero
    windows: np.ndarray  # how many it has
    whole: Array
    doubts: Array  # (windows): what each brings to the image's doubt, if that was asked for


def scan(
    pool: Pool,
    model: Model,
    ids: Collection[int],
    grids: Mapping[int, Grid],
    only: Shortlist | None = None,
    weights: Array | None = None,
) -> Iterator[tuple[int, Scan]]:
    """Given `weights`, one for each class, it keeps the doubts about the windows of the whole view."""

    def work(batch: Batch) -> Scan:
        boxes, logits, whole = pool.method.score(pool, model, batch, only)
        scores = best_scores(boxes, logits, _LEAST_LOGIT, _DISTINCT_WINDOWS)
        margins, doubts = np.abs(logits), np.zeros((len(boxes), 0), np.float32)
        if weights is not None:
            doubts = 1 / (1 + np.cosh(margins[:, :WINDOWS].clip(max=30))) @ weights
        return Scan(scores, margins.min(axis=1), np.count_nonzero(boxes[:, :, 2], axis=1), whole, doubts)

    some = batches(sorted(ids), grids, pool.method.views_at_once)
    for (images, _), found in zip(some, parallel_map(work, some), strict=True):
        yield from zip(images, map(Scan, *found), strict=True)


class Hashed:
    """The pool's windows as codes. They are made once, and again only when the learner's vectors change."""

    def __init__(self, pool: Pool, seed: int, progress: Progress) -> None:
        self._pool, self._seed, self._progress = pool, seed, progress
        self._made_for: object = None
        self._grids: dict[int, Grid] = {}

    def shortlist(self, learner: Learner, ids: list[int], grids: Mapping[int, Grid]) -> Shortlist:
        """The windows of these images whose codes collide most with a class's hyperplane."""
        normals = learner.normals()
        retiled = any(grids.get(image, WHOLE) != grid for image, grid in self._grids.items())
        if self._made_for != (learner, learner.edition()) or retiled:
            self._made_for, self._grids = (learner, learner.edition()), {}
            self._hash, self._index = HyperplaneHash(normals.shape[1], self._seed), CodeIndex()
        if len(self._index) < MOST_HASHED and (new := [image for image in ids if image not in self._grids]):
            self._add(learner, {image: grids.get(image, WHOLE) for image in new})
        return self._index.nearest(self._hash.planes(normals[normals.any(axis=1)]), RETRIEVED, ids)

    def _add(self, learner: Learner, new: dict[int, Grid]) -> None:
        def codes(image: int) -> np.ndarray:
            return self._hash.points(learner.vectors(self._pool.view(image, new[image])))

        with closing(parallel_map(codes, new)) as made:
            for done, (image, each) in enumerate(zip(new, made, strict=True)):
                self._progress("Hashing", done, len(new))
                self._index.add(image, each)
                self._grids[image] = new[image]
                if len(self._index) >= MOST_HASHED:
                    break
        self._progress("Hashing", len(new), len(new))
