"""The default: frozen networks, and a linear detector that starts from the class's name."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boxhound.detector.learning import Learner
from boxhound.detector.model import Model
from boxhound.detector.scoring import PretrainedModel
from boxhound.detector.space import Space
from boxhound.detector.tiling import WHOLE, Grid
from boxhound.detector.windows import Array, Windows
from boxhound.features import packing
from boxhound.features.descriptors import DESCRIPTORS
from boxhound.features.layout import CELL_WIDTH, WINDOW_PIXELS, WINDOW_WIDTH, joined
from boxhound.features.pretrained import get_encoder
from boxhound.features.words import embed_names, lexicon_if_ready, load_lexicon
from boxhound.parallel import Progress, parallel_map
from boxhound.store.classes import Class
from boxhound.workflows.methods.base import SAMPLED_TILED, Batch, Job, Method, Scored, Shortlist, Source

_SAMPLED = 48  # images, for the space


class Pretrained(Method):
    name, record, model, descriptor = "pretrained-1", packing.RECORD, PretrainedModel, DESCRIPTORS["dinov2"]
    least_side, tiles, shared_windows, views_at_once, first_boxes = WINDOW_PIXELS, True, True, 16, 0

    def __init__(self) -> None:
        self.unpack = packing.unpack

    def load(self, classes: Sequence[Class], progress: Progress) -> None:
        get_encoder(progress)
        if classes:
            _names(classes, progress)

    def encode(self, pixels: Image.Image, frame: Array | None = None) -> NDArray[np.void]:
        return packing.pack(get_encoder().encode(pixels) if frame is None else get_encoder().encode_part(pixels, frame))

    def fresh(self, pixels: Image.Image, grid: Grid) -> Windows:
        views = [get_encoder().encode(pixels), *(get_encoder().encode_part(pixels, each) for each in grid.frames[1:])]
        return Windows(joined(views), grid)

    def stored(self, source: Source, image: int, grid: Grid) -> Windows:
        return Windows(source.read([image], grid), grid)

    def score(self, source: Source, model: PretrainedModel, batch: Batch, only: Shortlist | None = None) -> Scored:
        """Jumping windows are left out: they would double the time, and seldom change which images are in doubt."""
        features = source.read(*batch)
        windows = Windows(features, batch[1])
        logits = model.scorer(windows)
        for row, image in enumerate(batch[0] if only else ()):
            logits[row, np.delete(np.arange(logits.shape[1]), (only or {})[image])] = -np.inf
        return Scored(windows.boxes, logits, features.whole[:: len(batch[1].frames)])

    def untrained(self, classes: Sequence[Class], progress: Progress) -> Model:
        return PretrainedModel.from_names(tuple(each.name for each in classes), _names(classes, progress), CELL_WIDTH)

    def learner(self, source: Source, job: Job) -> Learner:
        # Its solver is slow to import, and `detect` seldom needs it.
        from boxhound.detector.learner import PretrainedLearner

        def sample(view: tuple[int, Grid]) -> tuple[Array, Array]:
            features = source.read([view[0]], view[1])
            every = step * math.ceil(len(features.boxes) / 5)
            pairs = (features.embeddings, WINDOW_WIDTH), (features.cells, CELL_WIDTH)
            whole = [(vectors @ np.eye(width, dtype=np.float32)).reshape(-1, width) for vectors, width in pairs]
            return whole[0][::every].copy(), whole[1][::every].copy()

        some = [(image, WHOLE) for image in job.images[:: math.ceil(len(job.images) / _SAMPLED)]]
        some += list(job.grids.items())[:SAMPLED_TILED]
        step = 1 if len(some) < 16 else 5
        space = Space.fit(*map(np.concatenate, zip(*parallel_map(sample, some), strict=True)))
        lexicon = lexicon_if_ready if job.live else partial(load_lexicon, job.progress)
        classes = [each.name for each in job.classes]
        return PretrainedLearner(classes, _names(job.classes, job.progress), lexicon, space, source.read)

    def round(self, labelled: int) -> int:
        return 1

    def ranked(self, labelled: int) -> None:
        return None


def _names(classes: Sequence[Class], progress: Progress) -> Array:
    return embed_names([each.prompt for each in classes], progress)
