"""The model's boxes for the unlabelled pool, where it is confident of a whole image."""

from collections.abc import Sequence
from contextlib import closing, suppress

import numpy as np

from boxhound.boxes import Boxes, Labels
from boxhound.detector.tiling import grid_for
from boxhound.errors import UnreadableImageError
from boxhound.images import load_image
from boxhound.parallel import Progress, parallel_map
from boxhound.store.images import ImageRow
from boxhound.workflows.pool import Pool
from boxhound.workflows.training import Trainer, current_model

CONFIDENT = 0.5

_DOUBTFUL = 0.5  # of the least score
_MOST_DOUBTFUL = 0.34  # for each confident box; a missed object would be taught as background


def predict(
    pool: Pool, images: Sequence[ImageRow], names: Sequence[str], least: float, progress: Progress
) -> dict[ImageRow, Labels]:
    """An image with no confident box is never among them: nobody has said that it is empty."""

    def detect(image: ImageRow) -> Boxes:
        with suppress(UnreadableImageError):
            if pool.has(image) and not pool.untiled([image], model.tile_side):
                view = pool.windows(image, model.tile_side)
            else:
                pixels = load_image(pool.store.images.read(image)).pixels
                view = pool.method.fresh(pixels, grid_for(image.width, image.height, model.tile_side))
            return model.detect(view, _DOUBTFUL * least).scaled(image.width, image.height)
        return Boxes()

    model, found = current_model(Trainer(pool, progress)), {}
    with closing(parallel_map(detect, images)) as results:
        for done, (image, boxes) in enumerate(zip(images, results, strict=True), 1):
            boxes = boxes[np.isin(boxes.labels, names)]
            sure = boxes[boxes.scores >= least]
            if len(sure) and len(boxes) - len(sure) <= _MOST_DOUBTFUL * len(sure):
                found[image] = Labels(sure, frozenset(names))
            progress("Predicting", done, len(images))
    return found
