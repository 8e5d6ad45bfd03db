"""Train a model from labelled images, and again after each change, from where it left off."""

import threading
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from boxhound.boxes import Labels
from boxhound.detector.examples import Example
from boxhound.detector.logistic import PIVOT, fit_logistic
from boxhound.detector.metrics import Ranking
from boxhound.detector.model import Model, Scorer
from boxhound.detector.refinement import fit_moves
from boxhound.detector.space import WIDTH, Space
from boxhound.detector.windows import Array, Reader, batches
from boxhound.parallel import parallel_map, single_threaded_blas

_HARD = -4.5  # a negative above this logit is trained on, until it falls a whole unit below it
_NEW_PER_ROUND = 60  # for each image and class
_MOST_ROUNDS = 12
_SETTLED = 0.02  # mining ends when the new negatives carry less than this share of the error

# The penalty on what is learned, from a useless name to one that already works.
_LEAST_PENALTY, _MOST_PENALTY = 6.0, 200.0


class _Active(NamedTuple):
    """The windows in training, one entry for each window and class."""

    column: NDArray[np.intp]
    row: NDArray[np.intp]
    target: Array
    name_logit: Array
    error: Array
    new: NDArray[np.bool_]


class Learner:
    """`names` is (classes, embedding width). Images are known by the ids that `read` takes."""

    def __init__(self, classes: Sequence[str], names: Array, space: Space, read: Reader) -> None:
        self._classes = tuple(classes)
        self._names = np.ascontiguousarray(names.T)
        self._space = space
        self._read = read
        self._examples: dict[int, Example] = {}
        self._weights = np.zeros((WIDTH + 1, len(classes)), np.float32)
        self._rows = np.empty((4096, WIDTH), np.int16)
        self._used = 0
        self._rows_lock = threading.Lock()

    def fit(self, labelled: Mapping[int, Labels]) -> Model:
        """`labelled` is everything known now, at least one image, with boxes as shares of their image."""
        with single_threaded_blas():
            self._update_examples(labelled)
            self._fit_scores()
            columns = range(len(self._classes))
            mover = self._space.linear(np.hstack(list(parallel_map(self._fit_moves, columns))))
            return Model(self._classes, self._scorer(), mover)

    def _update_examples(self, labelled: Mapping[int, Labels]) -> None:
        old, scorer = self._examples, self._scorer()

        def example(image: int) -> Example:
            windows = self._read([image])
            made = Example(labelled[image], self._classes, windows.boxes[0], scorer.with_names(windows)[1][0])
            if image in old:
                made.rows = old[image].rows
            return made

        changed = [image for image in labelled if image not in old or old[image].labels != labelled[image]]
        made = dict(zip(changed, parallel_map(example, changed), strict=True))
        self._examples = {image: made.get(image) or old[image] for image in labelled}

    def _fit_scores(self) -> None:
        """Alternate between mining hard negatives and solving, until mining finds nothing that matters."""
        count = len(self._classes)
        penalties = [self._penalty(column) for column in range(count)]
        for turn in range(_MOST_ROUNDS):
            mined = parallel_map(partial(self._mine, self._scorer(), turn == 0), batches(list(self._examples)))
            active = _Active(*map(np.concatenate, zip(*mined, strict=True)))
            total, new = (np.bincount(active.column, active.error * part, count) for part in (1, active.new))
            unsettled = np.flatnonzero((new > _SETTLED * (total + 1)) | (turn == 0))
            if not len(unsettled):
                break
            solved = parallel_map(partial(self._solve, active, penalties), unsettled)
            self._weights[:, unsettled] = np.stack(list(solved), axis=1)

    def _mine(self, scorer: Scorer, prune: bool, images: Sequence[int]) -> _Active:
        parts = []
        for image, logits, name_logits in zip(images, *scorer.with_names(self._read(images)), strict=True):
            example = self._examples[image]
            if prune:
                example.active &= (logits > _HARD - 1) | (example.targets > 0)
            new = (logits > _HARD) & example.known & ~example.active
            if new.sum() > _NEW_PER_ROUND:
                new &= logits >= np.sort(np.where(new, logits, -np.inf), axis=0)[-_NEW_PER_ROUND]
            example.active |= new
            at = windows, columns = np.nonzero(example.active)
            self._keep_rows(image, windows)
            targets = example.targets[at].astype(np.float32)
            errors = np.abs((1 + np.tanh(logits[at] / 2)) / 2 - targets)
            parts.append((columns, example.rows[windows], targets, name_logits[at], errors, new[at]))
        return _Active(*map(np.concatenate, zip(*parts, strict=True)))

    def _keep_rows(self, image: int, windows: NDArray[np.intp]) -> None:
        places = self._examples[image].rows
        if not len(missing := windows[places[windows] < 0]):
            return
        missing = np.unique(missing)
        rows = self._space.rows(self._read([image]), missing)
        with self._rows_lock:
            start, self._used = self._used, self._used + len(rows)
            if self._used > len(self._rows):
                self._rows, full = np.empty((2 * self._used, WIDTH), np.int16), self._rows
                self._rows[:start] = full[:start]
            self._rows[start : self._used] = rows
            places[missing] = np.arange(start, self._used)

    def _solve(self, active: _Active, penalties: Sequence[float], column: int) -> Array:
        own = active.column == column
        start = self._weights[:, column]
        return fit_logistic(
            self._rows, active.row[own], active.target[own], active.name_logit[own], penalties[column], start
        )

    def _penalty(self, column: int) -> float:
        """A few labels can spoil a name that works, so the better it has done, the less the model may stray."""
        ranking = Ranking([matches for each in self._examples.values() if (matches := each.name_matches[column])])
        # Crowds are the name's hardest case and the loop's first choice, so their objects count for less.
        measured = np.nan_to_num(ranking.average_precision(1 / np.sqrt(np.maximum(ranking.objects, 1))))
        # Until a few images have tested it, a name that scores anything highly is presumed to work.
        presumed, images = min(0.8, ranking.scores.max(initial=0) + 0.2), np.count_nonzero(ranking.objects)
        quality = (measured * images + presumed * 4) / (images + 4)
        return _LEAST_PENALTY * (_MOST_PENALTY / _LEAST_PENALTY) ** np.interp(quality, (0.3, 0.65), (0, 1))

    def _fit_moves(self, column: int) -> NDArray[np.floating]:
        examples = [each for each in self._examples.values() if len(each.moves[column])]
        if not examples:
            return np.zeros((WIDTH, 4), np.float32)
        rows = [each.rows[each.targets[:, column] > 0] for each in examples]
        moves = np.concatenate([each.moves[column] for each in examples])
        images = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        return fit_moves(self._rows, np.concatenate(rows), moves, images)

    def _scorer(self) -> Scorer:
        change = self._weights[-1]
        return Scorer(self._names, 1 + change, self._space.linear(self._weights[:-1], -PIVOT * change))
