"""Keep a model in step with a project's classes and answers."""

from __future__ import annotations

import math
import zipfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from boxhound.boxes import Labels
from boxhound.detector.model import Model
from boxhound.detector.space import Space
from boxhound.detector.windows import Array
from boxhound.errors import BoxhoundError
from boxhound.features.layout import CELL_WIDTH, WINDOW_WIDTH
from boxhound.features.words import embed_names
from boxhound.files import replacing
from boxhound.parallel import Progress, parallel_map, silent
from boxhound.store import Store
from boxhound.store.classes import Class
from boxhound.store.images import ImageRow
from boxhound.workflows.ingest import restore
from boxhound.workflows.pool import Pool

if TYPE_CHECKING:
    from boxhound.detector.learner import Learner

_MODEL_FILE = "detector-1.npz"
_SPACE_IMAGES = 48


@dataclass(frozen=True)
class Knowledge:
    """The project's classes and labels at one moment."""

    stamp: str
    revision: int
    last_answer: int
    classes: tuple[Class, ...]
    labels: dict[int, Labels]  # by image id, oldest first, with boxes as shares of the image

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.classes)

    @cached_property
    def objects(self) -> Counter[str]:
        return Counter(name for labels in self.labels.values() for name in labels.boxes.labels.tolist())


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
    """For one thread at a time."""

    def __init__(self, pool: Pool, progress: Progress = silent) -> None:
        self.pool = pool
        self.images: dict[int, ImageRow] = {}  # those that have features
        self._progress = progress
        self._last_image = 0
        self._lost: list[ImageRow] = []
        self._learner: tuple[object, Learner] | None = None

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
        return known

    def train(self, known: Knowledge) -> Model:
        """Train on everything, warm-started where possible, and save the result."""
        if known.labels:
            key = self.setting(known)
            if self._learner is None or self._learner[0] != key:
                self._learner = key, self.new_learner(known)
            model = self._learner[1].fit(known.labels)
        else:
            model = self.name_only(known)
        with replacing(self.pool.store.cache(_MODEL_FILE)) as scratch:
            np.savez(scratch, allow_pickle=False, stamp=known.stamp, **model.to_arrays())
        return model

    def setting(self, known: Knowledge) -> object:
        """A learner serves while this stays the same: until the classes change or the pool doubles."""
        return known.classes, len(self.images).bit_length()

    def name_only(self, known: Knowledge) -> Model:
        return Model.from_names(known.names, self._names(known), CELL_WIDTH)

    def new_learner(self, known: Knowledge) -> Learner:
        from boxhound.detector.learner import Learner  # its solver is slow to import, and `detect` seldom needs it

        def sample(image: int) -> tuple[Array, Array]:
            features = self.pool.read([image])
            embeddings = features.embeddings @ np.eye(WINDOW_WIDTH, dtype=np.float32)
            cells = features.cells @ np.eye(CELL_WIDTH, dtype=np.float32)
            return embeddings[0, ::step].copy(), cells[0, ::step].copy()

        some = list(self.images)[:: math.ceil(len(self.images) / _SPACE_IMAGES)]
        step = 1 if len(some) < 16 else 5
        space = Space.fit(*map(np.concatenate, zip(*parallel_map(sample, some), strict=True)))
        return Learner(known.names, self._names(known), space, self.pool.read)

    def _names(self, known: Knowledge) -> Array:
        return embed_names([each.prompt for each in known.classes], self._progress)
