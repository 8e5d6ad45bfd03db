"""The paper's detector and its baselines. They need no weights, and know nothing from a name."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boxhound.detector.classic.layout import Layout
from boxhound.detector.classic.learner import ClassicLearner
from boxhound.detector.classic.model import ClassicModel, Scene
from boxhound.detector.learning import Learner
from boxhound.detector.model import Model
from boxhound.detector.tiling import Grid
from boxhound.detector.windows import Array
from boxhound.features import grey
from boxhound.features.descriptors import DESCRIPTORS
from boxhound.parallel import Progress
from boxhound.store.classes import Class
from boxhound.workflows.methods.base import Batch, Job, Method, Scored, Shortlist, Source
from boxhound.workflows.methods.coding import code, kept_codes, vocabulary_for

_LARGEST_ROUND = 100
_RANKED_AT_FIRST, _RANKED_PER_ANSWER, _MOST_RANKED = 100, 10, 1000


class Classic(Method):
    """`layout` is a baseline's, or None for the part model."""

    name, record, model, descriptor = "classic-1", grey.RECORD, ClassicModel, DESCRIPTORS["gist"]
    least_side, tiles, shared_windows, views_at_once, first_boxes = grey.LEAST_SIDE, False, False, 1, 3

    def __init__(self, layout: Layout | None) -> None:
        self.unpack = grey.unpack
        self._layout = layout

    def load(self, classes: Sequence[Class], progress: Progress) -> None:
        pass

    def encode(self, pixels: Image.Image, frame: Array | None = None) -> NDArray[np.void]:
        return grey.pack(pixels)

    def fresh(self, pixels: Image.Image, grid: Grid) -> Scene:
        return Scene(partial(code, grey.unpack(grey.pack(pixels)).pixels[0]))

    def stored(self, source: Source, image: int, grid: Grid | None = None) -> Scene:
        return Scene(partial(kept_codes, source, image))

    def score(self, source: Source, model: ClassicModel, batch: Batch, only: Shortlist | None = None) -> Scored:
        (image,) = batch[0]
        boxes, logits = model.survey(self.stored(source, image), only[image] if only else None)
        return Scored(boxes[None], logits[None], source.read([image]).whole)

    def untrained(self, classes: Sequence[Class], progress: Progress) -> Model:
        return ClassicModel.blind(tuple(each.name for each in classes))

    def learner(self, source: Source, job: Job) -> Learner:
        classes, vocabulary = [each.name for each in job.classes], vocabulary_for(source, job.images, job.progress)
        return ClassicLearner(classes, vocabulary, self._layout, partial(self.stored, source), job.progress)

    def round(self, labelled: int) -> int:
        return min(max(2, labelled // 2), _LARGEST_ROUND)

    def ranked(self, labelled: int) -> int:
        return min(_RANKED_AT_FIRST + _RANKED_PER_ANSWER * labelled, _MOST_RANKED)
