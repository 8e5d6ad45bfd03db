"""Keep a model in step with a project's classes and answers."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from boxhound.boxes import Labels
from boxhound.detector.learning import Learner, cross_validate
from boxhound.detector.model import Calibration, Model
from boxhound.detector.steps import first_few
from boxhound.detector.tiling import Grid, choose_tile_side
from boxhound.errors import BoxhoundError
from boxhound.parallel import Progress, silent
from boxhound.store import Store
from boxhound.store.arrays import load_arrays, save_arrays
from boxhound.store.classes import Class
from boxhound.store.images import ImageRow
from boxhound.workflows.ingest import give_windows
from boxhound.workflows.methods import get_method
from boxhound.workflows.methods.base import SAMPLED_TILED, Job
from boxhound.workflows.pool import Pool

_MODEL_FILE = "detector-3.npz"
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
    validation: dict[int, Labels] = field(default_factory=dict)  # as `labels`, of the fixed validation set
    aside: frozenset[int] = frozenset()  # those images and their copies, which are never trained on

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
    arrays = load_arrays(store.cache(_MODEL_FILE))
    return get_method(store.features).model.from_arrays(arrays) if arrays.get("stamp") == stamp(store) else None


class Trainer:
    """For one thread at a time. One that is `live` waits for nothing slow, and makes do with what is ready."""

    def __init__(self, pool: Pool, progress: Progress = silent, live: bool = False) -> None:
        self.pool = pool
        self.selective = False
        self.images: dict[int, ImageRow] = {}  # those that have windows. It is replaced, and never changed
        self._progress = progress
        self._live = live
        self._last_image = self._records = self._edition = 0
        self._lost: list[ImageRow] = []
        self._unsaved: list[int] = []  # their windows are written, and their rows about to be
        self._compared: set[int] = set()
        self._learner: tuple[object, Learner] | None = None
        self._calibration: tuple[tuple[Class, ...], Calibration] | None = None
        self._calibrated_at = -math.inf  # the learner's count of changes

    @property
    def learner(self) -> Learner | None:
        """The one that trained the last model, if any did."""
        return self._learner and self._learner[1]

    def refresh(self) -> Knowledge:
        """Catch up with the project."""
        store = self.pool.store
        with store.database.transaction(write=False):
            labels, self.selective = store.answers.labels(), store.selective
            known = Knowledge(
                stamp(store), store.revision, store.answers.last()[0], tuple(store.classes.required()), {}
            )
        self._follow_images(labels)
        if gone := [image.name for image in self._lost if image.id in labels]:
            raise BoxhoundError(
                f"{len(gone)} labelled images, such as {gone[0]}, must be encoded, but their files have moved or "
                "changed. Find them with 'boxhound relink FOLDER'."
            )
        self.pool.copies.compare(labels.keys() - self._compared, self._progress)
        self._compared = set(labels)
        held, aside = store.answers.validation(), frozenset(store.answers.set_aside())
        for number, given in labels.items():
            if number in held or number not in aside:
                shares = given.boxes.scaled(1 / self.images[number].width, 1 / self.images[number].height)
                (known.validation if number in held else known.labels)[number] = replace(given, boxes=shares)
        side = self._tile_side({image: labels[image] for image in known.labels}) if self.pool.method.tiles else 0
        return replace(known, tile_side=side, aside=aside)

    def grids(self, known: Knowledge) -> dict[int, Grid]:
        """Of the labelled images that are tiled."""
        side, labelled = known.tile_side, [self.images[image] for image in known.labels | known.validation]
        if not self._live:
            self.pool.tile(labelled, side, self._progress)
        return self.pool.grids(labelled, side)

    def train(self, known: Knowledge) -> Model:
        """Train on everything, warm-started where possible. The result is saved, unless `finish` is due."""
        if not known.labels:
            self._learner = None
            return self._save(known, self.untrained(known))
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
        self._calibration = (
            known.classes,
            calibrate(cross_validate(self._learner[1], known.labels, known.names), targets),
        )
        self._calibrated_at = self._learner[1].changes
        return self._save(known, replace(model, calibration=self._calibration[1]))

    def setting(self, known: Knowledge, grids: Mapping[int, Grid]) -> object:
        """A learner serves while this stays the same: until the classes change, the pool doubles or tiles come in."""
        return known.classes, len(self.images).bit_length(), min(len(grids), SAMPLED_TILED).bit_length()

    def untrained(self, known: Knowledge) -> Model:
        return self.pool.method.untrained(known.classes, self._progress)

    def new_learner(self, known: Knowledge, grids: Mapping[int, Grid]) -> Learner:
        job = Job(known.classes, list(self.images), grids, self._live, self._progress)
        return self.pool.method.learner(self.pool, job)

    def _follow_images(self, labelled: Collection[int]) -> None:
        """Labelled images must have windows, and so must the rest unless the project is selective."""
        records, images = self.pool.records, self.pool.store.images
        if self._edition != (edition := records.edition()):
            self.images, self._last_image, self._records, self._edition = {}, 0, 0, edition
        owed = images.some(image for image in labelled if image not in self.images)
        if not self.selective:
            new = images.all(after=self._last_image)
            owed |= {image.id: image for image in [*self._lost, *new]}
            self._last_image = new[-1].id if new else self._last_image
        self._lost = give_windows(self.pool, owed.values(), self._progress)

        count, last = len(records), images.last_id()
        written = [*owed, *self._unsaved, *records.owners(slice(self._records, count)).tolist()]
        self._records, self._unsaved = count, [image for image in written if image > last]
        if new_rows := {image.id: image for image in images.some(written).values() if records.has(image)}:
            self.images = self.images | new_rows

    def _tile_side(self, labels: Mapping[int, Labels]) -> int:
        """From boxes in pixels. It follows them in steps, since every change means encoding again."""
        holding = [(self.images[image], given.boxes) for image, given in labels.items() if len(given.boxes)]
        some = first_few(holding, _TILING_COUNTS)
        return choose_tile_side([(boxes.xyxy[~boxes.difficult], image.width, image.height) for image, boxes in some])

    def _save(self, known: Knowledge, model: Model) -> Model:
        partly_tiled = self.pool.untiled(map(self.images.__getitem__, known.labels), model.tile_side)
        provisional = known.labels and self._learner and self._learner[1].provisional
        if not (partly_tiled or provisional or self.pool.store.is_draft):
            save_arrays(self.pool.store.cache(_MODEL_FILE), model.to_arrays() | {"stamp": known.stamp})
        return model


def current_model(trainer: Trainer) -> Model:
    """Trained on every answer so far, and calibrated."""
    if (model := saved_model(trainer.pool.store)) is None:
        known = trainer.refresh()
        model = trainer.finish(known, trainer.train(known))
    return model
