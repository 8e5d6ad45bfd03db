"""How often the progress page's interval, from a few random images, holds the AP on half of the pool."""

import random
from itertools import islice

import numpy as np
from common import SETS, arguments, fresh_project, labels_by_name

from boxhound import Project
from boxhound.detector.estimate import estimate
from boxhound.detector.metrics import Ranking, match_voc
from boxhound.parallel import parallel_map

LABELLED, DRAWS, SIZES = 30, 100, (6, 12, 24)


def unseen_matches(folder, labels):
    """Train on half of the pool, and match the detections in each image of the other half, class by class."""
    with Project(folder) as project:
        images, names = project.store.images.all(), project.classes.names()
        unseen, loop = images[::2], project.loop()
        for _ in range(LABELLED // 5):
            for image in list(islice(loop.turn().order(barred=[each.id for each in unseen]), 5)):
                boxes = labels[image.name].only(names).boxes.clipped(image.width, image.height)
                project.label(project.store.images.locate(image), boxes)
        model = loop.turn().model

        def match(image):
            found = model.detect(project.pool.windows(image, model.tile_side), 0.001).scaled(image.width, image.height)
            return [match_voc(found.of(name), labels[image.name].boxes.of(name)) for name in names]

        return list(parallel_map(match, unseen))


def rankings(images):
    return [Ranking(matches) for matches in zip(*images, strict=True)]


if __name__ == "__main__":
    args, rng = arguments(__doc__).parse_args(), random.Random(0)
    for name, classes in [*((name, None) for name in SETS[:4]), ("voc", ["person"])]:
        with fresh_project(args, name, classes) as project:
            images = unseen_matches(project, labels_by_name(args.data / name / "pool.json"))
        true = np.nanmean([ranking.average_precision() for ranking in rankings(images)])
        for size in SIZES:
            found = list(filter(None, (estimate(rankings(rng.choices(images, k=size))) for _ in range(DRAWS))))
            held, width = np.mean([(each.low <= true <= each.high, each.high - each.low) for each in found], axis=0)
            print(
                f"{name:10} {size:3} checks: {held:4.0%} of {len(found)} intervals hold; {100 * width:.0f} points wide"
            )
