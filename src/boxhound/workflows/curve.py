"""The learning curve: how good the detector was after each number of answers, and whether more still help.

Images that the loop chose are its hardest, so they say little about the rest. The figures come from the held-out
random share instead, scored by models that never saw it.
"""

from dataclasses import dataclass, field

import numpy as np

from boxhound.boxes import Labels
from boxhound.detector.estimate import CONFIDENCE, LEAST_IMAGES, Estimate, estimate, trend
from boxhound.detector.learning import Learner
from boxhound.detector.metrics import Matches, Ranking, match_voc
from boxhound.detector.model import Model
from boxhound.detector.tiling import WHOLE, Grid
from boxhound.parallel import parallel_map
from boxhound.workflows.checks import checks, sides
from boxhound.workflows.pool import Pool
from boxhound.workflows.training import Knowledge, Trainer

_LEAST_FOR_FLAT = 24  # training images; fewer are too noisy to call a plateau


@dataclass(frozen=True)
class Point:
    """Mean AP at IoU 0.5, from 0 to 100, of a model trained on this many images."""

    images: int
    ap: float
    low: float
    high: float


@dataclass(frozen=True)
class Curve:
    held_out: int
    trend: str  # "rising", "flat" or "unknown"
    advice: str
    points: list[Point] = field(default_factory=list)
    classes: dict[str, float | None] = field(default_factory=dict)  # AP at the last point
    confidence: float = CONFIDENCE
    own_only: bool = False  # measured on the user's own images, and not on the project's downloads
    fixed: bool = False  # measured on the fixed validation set, and not on the random checks


class CurveMaker:
    """Keeps the models of the earlier points, so asking again costs little. For one thread at a time."""

    def __init__(self, pool: Pool, live: bool = False, last_only: bool = False) -> None:
        self._trainer, self._last_only = Trainer(pool, live=live), last_only
        self._setting: object = None
        self._grids: dict[int, Grid] = {}
        self._learner: Learner | None = None
        self._models: dict[int, tuple[dict[int, Labels], Model]] = {}
        self._last: tuple[object, Curve] | None = None

    def curve(self) -> Curve:
        known = self._trainer.refresh()
        now = known.stamp, len(self._trainer.images), self._trainer.pool.tiled  # a new image can join two groups
        if self._last is None or self._last[0] != now:
            self._last = now, self._measure(known)
        return self._last[1]

    def _measure(self, known: Knowledge) -> Curve:
        random, own_only = checks(self._trainer.images.values(), self._trainer.pool.store.answers.picked())
        own_only &= not (fixed := bool(known.validation))
        trained, tested = sides(known.labels, random, self._trainer.pool.store.fingerprints.groups())
        held = known.validation or {image: known.labels[image] for image in tested if known.labels[image].answered}
        taught = [(image, known.labels[image]) for image in (known.labels if fixed else trained)]
        advice = f"Too early to measure. Every fifth image is a random check, and {LEAST_IMAGES} must hold an object."
        if own_only:
            advice += " Checks are drawn from your own images, not the downloads."
        if len(random & known.labels.keys()) > len(tested):
            advice += " Some checks do not count, since they are near-identical to other images."
        if fixed:
            advice = f"The validation set is too small: {LEAST_IMAGES} of its images must hold an object."
        too_early = Curve(len(held), "unknown", advice, own_only=own_only, fixed=fixed)
        if sum(len(given.boxes) > 0 for given in held.values()) < LEAST_IMAGES:
            return too_early

        before, self._grids = self._grids, self._trainer.grids(known)
        retiled = any(
            before.get(image) != self._grids.get(image) for labels, _ in self._models.values() for image in labels
        )
        if self._setting != (setting := self._trainer.setting(known, self._grids)) or retiled:
            self._setting, self._learner, self._models = setting, None, {}
        count = len(taught)
        ladder = (5 * 2**step for step in range(count.bit_length()))
        sizes = sorted({0, count // 2, count, *(size for size in ladder if size < 0.4 * count)})
        sizes = sizes[-1:] if self._last_only else sizes
        self._models = {size: self._model(known, dict(taught[:size])) for size in sizes}

        estimates: dict[int, Estimate] = {}
        for size in sizes:
            rankings = self._rankings(self._models[size][1], held)
            if (measured := estimate(rankings)) is None:
                return too_early
            estimates[size] = measured
        verdict = "unknown" if self._last_only else trend(estimates[count // 2], estimates[count])
        verdict = "unknown" if verdict == "flat" and count < _LEAST_FOR_FLAT else verdict
        last = count - count // 2
        advice = {
            "rising": f"More answers still help: the last {last} raised the score.",
            "flat": f"More answers have stopped helping: the last {last} added less than 3 points.",
            "unknown": "It is too soon to tell whether more answers help. Keep going.",
        }[verdict]
        points = [Point(size, 100 * each.value, 100 * each.low, 100 * each.high) for size, each in estimates.items()]
        precisions = [100 * each.average_precision() if each.objects.any() else None for each in rankings]
        by_class = dict(zip(known.names, precisions, strict=True))
        return Curve(len(held), verdict, advice, points, by_class, own_only=own_only, fixed=fixed)

    def _model(self, known: Knowledge, labels: dict[int, Labels]) -> tuple[dict[int, Labels], Model]:
        if (kept := self._models.get(len(labels))) and kept[0] == labels:
            return kept
        if not labels:
            return labels, self._trainer.untrained(known)
        self._learner = self._learner or self._trainer.new_learner(known, self._grids)
        return labels, self._learner.fit(labels, self._grids)

    def _rankings(self, model: Model, held: dict[int, Labels]) -> list[Ranking]:
        unknown = Matches(np.zeros(0), np.zeros(0, bool), 0)

        def match(image: int) -> list[Matches]:
            found = model.detect(self._trainer.pool.view(image, self._grids.get(image, WHOLE)), 0.001)
            given = held[image]
            return [match_voc(found.of(n), given.boxes.of(n)) if given.complete(n) else unknown for n in model.classes]

        return [Ranking(matches) for matches in zip(*parallel_map(match, held), strict=True)]
