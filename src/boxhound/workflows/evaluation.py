"""Score a detector against labelled images."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean
from typing import Any

from boxhound.boxes import Boxes, Floats
from boxhound.detector.metrics import Matches, Ranking, coco_average_precisions, match_voc
from boxhound.errors import BoxhoundError
from boxhound.formats.labels.label_set import Problems
from boxhound.formats.labels.reading import read_labels
from boxhound.formats.plots import plot_precision
from boxhound.images import Picture, find_images
from boxhound.parallel import Progress, silent
from boxhound.workflows.copies import Copies, fingerprint
from boxhound.workflows.detection import Detector
from boxhound.workflows.pool import Pool
from boxhound.workflows.truth import Truth

MEASURES = ("voc_ap", "coco_ap", "coco_ap50", "coco_ap75")


@dataclass(frozen=True)
class Evaluation:
    """Each AP runs from 0 to 100. A class with no object in the images has None, and is not in the mean."""

    images: int
    classes: dict[str, dict[str, Any]]  # "objects", and each of MEASURES
    mean: dict[str, float]
    problems: Problems
    seen: list[str]  # the images that are near-identical to one that the detector trained on
    unseen_voc_ap: float | None  # the mean without those
    curves: dict[str, tuple[Floats, Floats]] = field(repr=False)  # recall and precision

    def plot(self, path: str | os.PathLike[str]) -> None:
        plot_precision(self.curves, {name: self.classes[name]["voc_ap"] for name in self.curves}, Path(path))


def evaluate(
    pool: Pool,
    detector: Detector,
    paths: Iterable[str | os.PathLike[str]],
    truth_path: Path,
    aliases: Mapping[str, str],
    progress: Progress = silent,
) -> Evaluation:
    """Only images that the truth file names are scored: the others are unlabelled, not empty."""
    truth, files = (
        Truth(truth_path, read_labels(truth_path, detector.classes), detector.classes, aliases),
        find_images(paths),
    )
    entries = {files[position]: entry for entry, position in truth.pairs(files)}
    by_class: dict[str, list[tuple[Boxes, Boxes]]] = {name: [] for name in detector.classes}
    unseen: dict[str, list[Matches]] = {name: [] for name in detector.classes}
    pool.looks.complete(progress)
    taught = pool.store.answers.labels().keys() - pool.store.answers.set_aside()
    trained, seen, count = Copies(pool.store, pool.looks, pool.method.least_side, taught), set(), 0

    def watch(path: Path, picture: Picture) -> None:
        if trained.matches(pool.looks.descriptor.describe(picture.pixels), fingerprint(picture)):
            seen.add(path)

    for found in detector.detect_files(entries, min_score=0, progress=progress, watch=watch):
        if found.error:
            truth.note("are for an unreadable image", [f"{found.path} ({found.error})"])
        elif labels := truth.fitted(entries[found.path], found.width, found.height, [found.path]):
            count += 1
            for name in filter(labels.complete, by_class):
                by_class[name].append((found.boxes.of(name), labels.boxes.of(name)))
                unseen[name] += [] if found.path in seen else [match_voc(*by_class[name][-1])]
    if not count:
        truth.refuse()

    classes: dict[str, dict[str, Any]] = {}
    curves = {}
    for name, images in by_class.items():
        ranking = Ranking([match_voc(*image) for image in images])
        classes[name] = {"objects": int(ranking.objects.sum()), **dict.fromkeys(MEASURES)}
        if ranking.objects.any():
            coco = coco_average_precisions(images).tolist()
            values = [ranking.average_precision(), mean(coco), coco[0], coco[5]]
            classes[name] |= {measure: 100 * value for measure, value in zip(MEASURES, values, strict=True)}
            curves[name] = ranking.curve()
    if not curves:
        raise BoxhoundError(f"{truth_path} has no object of the project's classes in these images. Use other images.")
    means = {measure: mean(classes[name][measure] for name in curves) for measure in MEASURES}
    rankings = [Ranking(each) for each in unseen.values() if each]
    fair = [100 * each.average_precision() for each in rankings if each.objects.any()]
    return Evaluation(
        count, classes, means, dict(truth.problems), sorted(map(str, seen)), mean(fair) if fair else None, curves
    )
