"""Labelled images that are kept out of training and stay encoded, so that many models can be scored quickly."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from statistics import mean

import numpy as np

from boxhound.boxes import Boxes, Labels
from boxhound.detector.metrics import Ranking, coco_average_precisions, match_voc
from boxhound.detector.model import Model
from boxhound.errors import BoxhoundError
from boxhound.formats.labels.reading import read_labels
from boxhound.images import find_images
from boxhound.parallel import Progress, parallel_map
from boxhound.store import Store
from boxhound.store.images import ImageRow
from boxhound.workflows.ingest import add_files, give_windows
from boxhound.workflows.pool import Pool
from boxhound.workflows.simulation import Script
from boxhound.workflows.truth import Truth

_HELD_EVERY = 3
_MOST_HELD = 1000  # of a selective pool
_LEAST_SCORE = 0.001
_THRESHOLDS = np.arange(1, 100) / 100


@dataclass(frozen=True)
class Scores:
    """Means over the classes that have an object, from 0 to 100."""

    ap: float  # at IoU 0.5, by the VOC 2007 rule
    coco_ap: float
    f1: float  # of the boxes that are reported by default
    best_f1: float  # with the best least score, one for all classes
    classes: dict[str, float]  # each one's `ap`


@dataclass(frozen=True)
class Proof:
    pool: Pool
    labels: dict[ImageRow, Labels]
    progress: Progress

    def __post_init__(self) -> None:
        if all(given.boxes.difficult.all() for given in self.labels.values()):
            raise BoxhoundError(
                "The images to test on hold no object of the project's classes. Name others with --test."
            )

    def score(self, model: Model) -> Scores:
        def detect(image: ImageRow) -> Boxes:
            return model.detect(self.pool.windows(image, model.tile_side), _LEAST_SCORE).scaled(
                image.width, image.height
            )

        self.pool.tile(self.labels, model.tile_side, self.progress)
        results = list(zip(parallel_map(detect, self.labels), self.labels.values(), strict=True))
        classes, coco, f1 = {}, [], []
        for name, least in zip(model.classes, model.calibration.least, strict=True):
            pairs = [(found.of(name), given.boxes.of(name)) for found, given in results if given.complete(name)]
            if (ranking := Ranking([match_voc(*pair) for pair in pairs])).objects.any():
                classes[name] = 100 * ranking.average_precision()
                coco.append(100 * float(coco_average_precisions(pairs).mean()))
                f1.append(100 * ranking.f1(np.r_[least, _THRESHOLDS]))
        default, *others = np.mean(f1, axis=0).tolist()
        return Scores(mean(classes.values()), mean(coco), default, max(others), classes)


def held_out(pool: Pool, script: Script, progress: Progress) -> Proof:
    """A third of the project's images. Near-identical ones stay together, and none is like a labelled one."""
    store = pool.store
    answers = script.answers(store)[0]
    third = [image for image in answers if image % _HELD_EVERY == 1]
    if store.selective:  # those with windows so far are no fair sample
        give_windows(pool, store.images.some(third := third[:_MOST_HELD]).values(), progress)
        pool.copies.compare([*third, *store.answers.labels()], progress)
    groups = store.fingerprints.groups()
    trained = {groups.get(image, image) for image in store.answers.labels()}
    rows = [row for row in store.images.some(third if store.selective else answers).values() if pool.has(row)]
    held = (row for row in rows if (group := groups.get(row.id, row.id)) % _HELD_EVERY == 1 and group not in trained)
    return Proof(pool, {row: answers[row.id] for row in held}, progress)


@contextmanager
def from_folder(
    store: Store, folder: Path, truth: Path, aliases: Mapping[str, str], progress: Progress
) -> Iterator[Proof]:
    """Their features are kept in the project's cache."""
    files, labels = find_images([folder]), Truth(truth, read_labels(truth), store.classes.names(), aliases)
    files = [files[position] for _, position in labels.pairs(files)]
    own = Store(store.cache(f"test-{sha256(bytes(folder.resolve())).hexdigest()[:12]}"), True, store.features)
    with closing(own.database):
        add_files(pool := Pool(own), files, progress, windows=True)
        present = {row: given for row, given in labels.for_project(own).items() if own.images.locate(row)}
        yield Proof(pool, present, progress)
