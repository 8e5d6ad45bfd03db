"""Keep a model in step with a project's classes and answers."""

from __future__ import annotations

import math
import zipfile
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from boxhound.boxes import Labels
from boxhound.detector.model import Calibration, Model
from boxhound.detector.space import Space
from boxhound.detector.steps import first_few
from boxhound.detector.tiling import WHOLE, Grid, choose_tile_side
from boxhound.detector.windows import Array
from boxhound.errors import BoxhoundError
from boxhound.features.layout import CELL_WIDTH, WINDOW_WIDTH
from boxhound.features.words import embed_names, lexicon_if_ready, load_lexicon
from boxhound.files import replacing
from boxhound.parallel import Progress, parallel_map, silent
from boxhound.store import Store
from boxhound.store.classes import Class
from boxhound.store.images import ImageRow
from boxhound.workflows.ingest import restore
from boxhound.workflows.pool import Pool

if TYPE_CHECKING:
    from boxhound.detector.learner import Learner

_MODEL_FILE = "detector-2.npz"
_SPACE_IMAGES, _SPACE_TILED = 48, 8
_TILING_COUNTS = (1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 256, 512)  # of images with boxes
_STALE = 0.2  # of the labelled images


@dataclass(frozen=True)
class Knowledge:
    """The project's classes and labels at one moment."""

    stamp: str
    revision: int
    last_answer: int
    classes: tuple[Class, ...]
    labels: dict[int, Labels]  # by image id, oldest first, with boxes as shares of the image
    tile_side: int = 0  # that the boxes call for

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.classes)

    @cached_property
    def objects(self) -> Counter[str]:
        return Counter(name for labels in self.labels.values() for name in labels.boxes.labels.tolist())

    @cached_property
    def holding(self) -> Counter[str]:
        """How many images have each class."""
        return Counter(name for labels in self.labels.values() for name in set(labels.boxes.labels.tolist()))


def stamp(store: Store) -> str:
    """Differs whenever classes or answers do."""
    return f"{store.uuid}:{store.revision}:{store.answers.last()[1]}"


def saved_model(store: Store) -> Model | None:
    """The last model trained, if it is whole and nothing has changed since."""
    damaged = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)
    with suppress(*damaged), store.cache(_MODEL_FILE).open("rb") as file, np.load(file) as arrays:
        if arrays["stamp"] == stamp(store):
            return Model.from_arrays(dict(arrays))
    return None


class Trainer:
    """For one thread at a time. One that is `live` waits for nothing slow, and makes do with what is ready."""

    def __init__(self, pool: Pool, progress: Progress = silent, live: bool = False) -> None:
        self.pool = pool
        self.images: dict[int, ImageRow] = {}  # those that have features
        self._progress = progress
        self._live = live
        self._last_image = 0
        self._lost: list[ImageRow] = []
        self._learner: tuple[object, Learner] | None = None
        self._calibration: tuple[tuple[Class, ...], Calibration] | None = None
        self._calibrated_at = -math.inf  # the learner's count of changes

    def refresh(self) -> Knowledge:
        """Catch up with the project."""
        store = self.pool.store
        with store.database.transaction(write=False):
            new, labels = store.images.all(after=self._last_image), store.answers.labels()
            known = Knowledge(
                stamp(store), store.revision, store.answers.last()[0], tuple(store.classes.required()), {}
            )
        self._last_image = new[-1].id if new else self._last_image
        new += self._lost
        self._lost = restore(self.pool, new, self._progress)
        lost = {image.id for image in self._lost}
        self.images |= {image.id: image for image in new if image.id not in lost}
        if gone := [image.name for image in self._lost if image.id in labels]:
            raise BoxhoundError(
                f"The features of {len(gone)} labelled images, such as {gone[0]}, must be rebuilt, but their files "
                "have moved or changed. Add the folder where they are now."
            )
        for number, given in labels.items():
            image = self.images[number]
            known.labels[number] = replace(given, boxes=given.boxes.scaled(1 / image.width, 1 / image.height))
        return replace(known, tile_side=self._tile_side(labels))

    def grids(self, known: Knowledge) -> dict[int, Grid]:
        """Of the labelled images that are tiled."""
        side, labelled = known.tile_side, [self.images[image] for image in known.labels]
        if not self._live:
            self.pool.tile(labelled, side, self._progress)
        return self.pool.grids(labelled, side)

    def train(self, known: Knowledge) -> Model:
        """Train on everything, warm-started where possible. The result is saved, unless `finish` is due."""
        if not known.labels:
            return self._save(known, self.name_only(known))
        grids = self.grids(known)
        if self._learner is None or self._learner[0] != self.setting(known, grids):
            self._learner, self._calibrated_at = (self.setting(known, grids), self.new_learner(known, grids)), -math.inf
        model = replace(self._learner[1].fit(known.labels, grids), tile_side=known.tile_side)
        if self._calibration and self._calibration[0] == known.classes:
            model = replace(model, calibration=self._calibration[1])
        return self._save(known, model) if self.finished(known) else model

    def finished(self, known: Knowledge) -> bool:
        """Whether few labels have changed since the scores were calibrated."""
        changes = self._learner[1].changes - self._calibrated_at if self._learner and known.labels else 0
        return changes <= _STALE * len(known.labels)

    def finish(self, known: Knowledge, model: Model) -> Model:
        """Calibrate the model that `train` last gave, and save it. That takes a few times as long as training."""
        from boxhound.detector.calibration import Target, calibrate

        if not self._learner or self.finished(known):
            return model
        targets = [Target(each.measure, each.target) if each.measure else None for each in known.classes]
        self._calibration = known.classes, calibrate(self._learner[1].cross_validate(), targets)
        self._calibrated_at = self._learner[1].changes
        return self._save(known, replace(model, calibration=self._calibration[1]))

    def setting(self, known: Knowledge, grids: Mapping[int, Grid]) -> object:
        """A learner serves while this stays the same: until the classes change, the pool doubles or tiles come in."""
        return known.classes, len(self.images).bit_length(), min(len(grids), _SPACE_TILED).bit_length()

    def name_only(self, known: Knowledge) -> Model:
        return Model.from_names(known.names, self._names(known), CELL_WIDTH)

    def new_learner(self, known: Knowledge, grids: Mapping[int, Grid]) -> Learner:
        from boxhound.detector.learner import Learner  # its solver is slow to import, and `detect` seldom needs it

        def sample(view: tuple[int, Grid]) -> tuple[Array, Array]:
            features = self.pool.read([view[0]], view[1])
            every = step * math.ceil(len(features.boxes) / 5)
            pairs = (features.embeddings, WINDOW_WIDTH), (features.cells, CELL_WIDTH)
            whole = [(vectors @ np.eye(width, dtype=np.float32)).reshape(-1, width) for vectors, width in pairs]
            return whole[0][::every].copy(), whole[1][::every].copy()

        some = [(image, WHOLE) for image in list(self.images)[:: math.ceil(len(self.images) / _SPACE_IMAGES)]]
        some += list(grids.items())[:_SPACE_TILED]
        step = 1 if len(some) < 16 else 5
        space = Space.fit(*map(np.concatenate, zip(*parallel_map(sample, some), strict=True)))
        lexicon = lexicon_if_ready if self._live else partial(load_lexicon, self._progress)
        return Learner(known.names, self._names(known), lexicon, space, self.pool.read)

    def _tile_side(self, labels: Mapping[int, Labels]) -> int:
        """From boxes in pixels. It follows them in steps, since every change means encoding again."""
        holding = [(self.images[image], given.boxes) for image, given in labels.items() if len(given.boxes)]
        some = first_few(holding, _TILING_COUNTS)
        return choose_tile_side([(boxes.xyxy[~boxes.difficult], image.width, image.height) for image, boxes in some])

    def _save(self, known: Knowledge, model: Model) -> Model:
        partly_tiled = self.pool.untiled(map(self.images.__getitem__, known.labels), model.tile_side)
        provisional = known.labels and self._learner and self._learner[1].provisional
        if not (partly_tiled or provisional or self.pool.store.is_draft):
            with replacing(self.pool.store.cache(_MODEL_FILE)) as scratch:
                np.savez(scratch, allow_pickle=False, stamp=known.stamp, **model.to_arrays())
        return model

    def _names(self, known: Knowledge) -> Array:
        return embed_names([each.prompt for each in known.classes], self._progress)
