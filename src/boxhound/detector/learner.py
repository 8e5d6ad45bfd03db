"""Train on pretrained features from labelled images, and again after each change, from where it left off."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from boxhound.boxes import Labels
from boxhound.detector.bank import Bank
from boxhound.detector.examples import RIGHT
from boxhound.detector.groundwork import Groundwork
from boxhound.detector.jumps import Jumps
from boxhound.detector.logistic import PIVOT, Lesson, fit_logistic
from boxhound.detector.model import Calibration
from boxhound.detector.naming import Lexicon
from boxhound.detector.refinement import Mover, fit_moves, overlaps_after
from boxhound.detector.scoring import PretrainedModel, Scorer
from boxhound.detector.space import STEP, WIDTH, Space
from boxhound.detector.tiling import Grid
from boxhound.detector.windows import Array, Reader, Windows, batches
from boxhound.parallel import parallel_map, single_threaded_blas

_HARD = -4.5  # a negative above this logit is trained on, until it falls a whole unit below it
_NEW_PER_ROUND = 60  # for each image and class
_MOST_ROUNDS = 12
_SETTLED = 0.03  # mining ends when what has changed carries less than this share of the error

# A name is useless up to the first quality, and works from the second. The pairs below are for those two cases.
_QUALITIES = 0.3, 0.65
_PENALTIES = 10.0, 25.0  # a few labels can spoil a name that works
_EVERY_WINDOW = 0.15, 0.0  # what each window on an object counts, besides its share of the object

_OBJECT = 1.25  # what an object counts, against a wrong window
_SHARPNESS = 0.8  # with which that goes to its best-scoring windows
_MOVED = 0.7  # the share of its move that a window is judged after; on new images, moves are less exact


class _Active(NamedTuple):
    """The windows in training, one entry for each window and class."""

    column: NDArray[np.intp]
    image: NDArray[np.intp]
    object: NDArray[np.int32]  # within its image, or -1 for a wrong window
    row: NDArray[np.intp]
    logit: Array
    name_logit: Array
    new: NDArray[np.bool_]


class PretrainedLearner:
    """`names` is (classes, embedding width). Images are known by the ids that `read` takes."""

    def __init__(self, classes: Sequence[str], names: Array, lexicon: Lexicon, space: Space, read: Reader) -> None:
        self.changes = 0
        self.provisional = False  # a name is waiting for the lexicon
        self._classes = tuple(classes)
        self._space = space
        self._groundwork = Groundwork(classes, names, lexicon, space, read)
        self._new_bank = partial(Bank, classes, space, read)
        self._bank = self._new_bank(Jumps.none())
        self._names = names.T
        self._goodness = np.zeros(len(classes))
        self._weights = np.zeros((WIDTH + 1, len(classes)), np.float32)
        self._movers: dict[int, Mover] = {}
        self._moves = np.zeros((WIDTH, len(classes), 4), np.float32)
        self._lessons: dict[int, tuple[Lesson, NDArray[np.intp]]] = {}  # the last solved, with each window's image

    def fit(self, labelled: Mapping[int, Labels], grids: Mapping[int, Grid]) -> PretrainedModel:
        with single_threaded_blas():
            names = self._groundwork.names(labelled, grids)
            self._names = np.stack([name.vector for name in names], axis=1)
            self.provisional = not all(name.final for name in names)
            self._goodness = np.interp([name.quality for name in names], _QUALITIES, (0, 1))
            if (jumps := self._groundwork.jumps(labelled, grids)) is not self._bank.jumps:
                self._bank, self._movers = self._new_bank(jumps), {}
            changed = self._bank.update(labelled, grids)
            self.changes += len(changed)
            list(parallel_map(self._fit_moves, {column for example in changed for column in example.near}))
            self._fit_scores()
            self._scale_moves()
            return self._model(self._weights)

    def without(self, images: Collection[int]) -> PretrainedModel:
        solved = parallel_map(partial(self._solve, without=images), range(len(self._classes)))
        return self._model(np.stack(list(solved), axis=1))

    def view(self, image: int) -> Windows:
        return self._bank.windows([image], self._bank.examples[image].grid)

    def edition(self) -> object:
        return self._names.tobytes()

    def vectors(self, image: Windows) -> Array:
        rows = self._space.rows(image, np.arange(image.boxes.shape[1])) * np.float32(STEP)
        name_logits = image.name_logits(image.encoded.embeddings @ self._names)[0]
        return np.hstack([rows, name_logits, np.ones((len(rows), 1), np.float32)])

    def normals(self) -> Array:
        trust = self._weights[-1]
        return np.vstack([self._weights[:-1], np.diag(1 + trust), -PIVOT * trust]).T

    def _fit_moves(self, column: int) -> None:
        """Learn to move the class's windows, and mark those that then lie on an object."""
        pairs = [(each, each.near[column]) for each in self._bank.examples.values() if column in each.near]
        if not pairs:
            self._movers.pop(column, None)
            return
        rows = np.concatenate([example.rows[near.windows] for example, near in pairs])
        moves, counts = np.concatenate([near.moves for _, near in pairs]), [len(near.moves) for _, near in pairs]
        self._movers[column] = fit_moves(self._bank.rows, rows, moves, np.repeat(np.arange(len(pairs)), counts))
        weights = self._movers[column].weights * np.float32(_MOVED * STEP)
        for example, near in pairs:
            right = overlaps_after(self._bank.rows[example.rows[near.windows]] @ weights, near.moves) >= RIGHT
            example.objects[near.windows, column] = np.where(right, near.objects, -1)

    def _scale_moves(self) -> None:
        """Suit each class's moves to the windows that stand for its objects, now that the scores say which."""
        self._moves[:] = 0
        for column, mover in self._movers.items():
            lesson, counts = self._lessons[column][0], np.zeros(len(self._bank.rows), np.float32)
            counts[lesson.rows[lesson.right]] = lesson.counts[lesson.right]
            self._moves[:, column] = mover.for_rows(counts)

    def _fit_scores(self) -> None:
        """Alternate between mining hard negatives and solving, until neither changes anything that matters."""
        grids = {image: example.grid for image, example in self._bank.examples.items()}
        unsettled = list(range(len(self._classes)))
        for turn in range(_MOST_ROUNDS):
            mined = parallel_map(partial(self._mine, self._scorer(self._weights), turn == 0), batches(grids, grids))
            active = _Active(*map(np.concatenate, zip(*mined, strict=True)))
            if not (unsettled := [column for column in unsettled if self._renew_lesson(active, column, turn == 0)]):
                break
            self._weights[:, unsettled] = np.stack(list(parallel_map(self._solve, unsettled)), axis=1)

    def _mine(self, scorer: Scorer, prune: bool, batch: tuple[list[int], Grid]) -> _Active:
        parts = []
        for image, logits, name_logits in zip(batch[0], *scorer.with_names(self._bank.windows(*batch)), strict=True):
            example = self._bank.examples[image]
            right = example.objects >= 0
            if prune:
                example.active &= logits > _HARD - 1
            new = (logits > _HARD) & example.known & ~example.active & ~right
            if new.sum() > _NEW_PER_ROUND:
                new &= logits >= np.partition(np.where(new, logits, -np.inf), -_NEW_PER_ROUND, axis=0)[-_NEW_PER_ROUND]
            example.active |= new
            at = windows, columns = np.nonzero(example.active | right)
            self._bank.keep(image, example, windows)
            images, rows = np.full(len(windows), image), example.rows[windows]
            parts.append((columns, images, example.objects[at], rows, logits[at], name_logits[at], new[at]))
        return _Active(*map(np.concatenate, zip(*parts, strict=True)))

    def _renew_lesson(self, active: _Active, column: int, first: bool) -> bool:
        """Take the class's windows from `active`, unless they would teach little that is new. Says whether it did."""
        rows = np.flatnonzero(active.column == column)
        own = _Active._make(each[rows] for each in active)
        right, counts = own.object >= 0, np.ones(len(rows), np.float32)
        # Suppression keeps one window for each object, so only one needs to score highly. Asking that of all of them
        # would fight the name, which was trained to pick one.
        objects = np.unique(own.image[right] << 32 | own.object[right], return_inverse=True)[1]
        pull = np.exp(_SHARPNESS * own.logit[right].clip(-30, 30).astype(np.float64))
        floor = np.interp(self._goodness[column], (0, 1), _EVERY_WINDOW)
        counts[right] = _OBJECT * pull / np.bincount(objects, pull)[objects] + floor

        if not first:
            errors, before = np.abs(expit(own.logit) - right), self._lessons[column][0]
            change = errors[own.new].sum() + np.abs(counts[right] - before.counts[before.right]) @ errors[right] / 2
            if change < _SETTLED * (errors @ counts + 1):
                return False
        self._lessons[column] = Lesson(own.row, right, counts, own.name_logit), own.image
        return True

    def _solve(self, column: int, without: Collection[int] = ()) -> Array:
        lesson, images = self._lessons[column]
        used = (lesson.counts > 0.002) & ~np.isin(images, list(without))
        penalty = float(np.interp(self._goodness[column], (0, 1), _PENALTIES))
        return fit_logistic(
            self._bank.rows, Lesson._make(each[used] for each in lesson), penalty, self._weights[:, column]
        )

    def _scorer(self, weights: Array) -> Scorer:
        return Scorer(self._names, 1 + weights[-1], self._space.linear(weights[:-1], -PIVOT * weights[-1]))

    def _model(self, weights: Array) -> PretrainedModel:
        mover, plain = self._space.linear(self._moves.reshape(WIDTH, -1)), Calibration.plain(len(self._classes))
        return PretrainedModel(self._classes, plain, self._scorer(weights), mover, self._bank.jumps)
