"""Learning curves for several strategies, from simulations on drafts of the project."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import count, product
from pathlib import Path

import numpy as np

from boxhound.detector.effort import Effort
from boxhound.errors import BoxhoundError
from boxhound.formats.labels.label_set import Problems
from boxhound.formats.plots import plot_learning
from boxhound.parallel import Progress
from boxhound.selection.strategies import get_strategy
from boxhound.workflows.loop import Loop, Turn
from boxhound.workflows.pool import Pool
from boxhound.workflows.proving import Proof, Scores, from_folder, held_out
from boxhound.workflows.simulation import Script, simulate

_MARKS = (5, 10, 20, 30, 60)  # images; and from there each times ten


@dataclass(frozen=True)
class Point:
    images: int  # labelled
    scores: Scores
    effort: Effort  # so far


@dataclass(frozen=True)
class Comparison:
    tested: int  # images
    curves: dict[str, list[list[Point]]]  # by strategy, one for each seed
    problems: Problems

    def table(self, strategy: str) -> np.ndarray:
        """(seeds, points, 4): images labelled, minutes of labelling, AP at IoU 0.5, and COCO AP."""
        runs = self.curves[strategy]
        rows = [[(p.images, p.effort.seconds / 60, p.scores.ap, p.scores.coco_ap) for p in run] for run in runs]
        return np.array([run[: min(map(len, rows)) - 1] + run[-1:] for run in rows])

    def plot(self, path: str | os.PathLike[str]) -> None:
        plot_learning({strategy: self.table(strategy) for strategy in self.curves}, Path(path))


def compare(
    pool: Pool,
    script: Script,
    strategies: Sequence[str],
    seeds: Sequence[int],
    test: tuple[Path, Path] | None,
    progress: Progress,
) -> Comparison:
    if not (list(map(get_strategy, strategies)) and seeds):
        raise BoxhoundError("A comparison needs a strategy and a seed.")
    problems = script.answers(pool.store)[1]
    source = (
        from_folder(pool.store, *test, script.aliases, progress)
        if test
        else nullcontext(held_out(pool, script, progress))
    )
    with source as proof:
        curves: dict[str, list[list[Point]]] = {name: [] for name in strategies}
        start: list[Point] = []  # the same for every run
        for name, seed in product(curves, seeds):
            curves[name].append(_run(pool, proof, script, name, seed, start))
            start = curves[name][-1][:1]
    return Comparison(len(proof.labels), curves, problems)


def _run(pool: Pool, proof: Proof, script: Script, strategy: str, seed: int, start: list[Point]) -> list[Point]:
    points = list(start)
    seen: list[tuple[Turn, Effort]] = []

    def measure(turn: Turn, effort: Effort) -> None:
        points.append(Point(turn.queue.asked, proof.score(turn.model), effort))

    def watch(turn: Turn, effort: Effort) -> None:
        seen[:] = [(turn, effort)]
        if not points or turn.queue.asked >= _next_mark(points[-1].images):
            measure(turn, effort)

    tested = {image.sha256 for image in proof.labels}
    with pool.store.draft() as store:
        barred = {image.id for image in map(store.images.find, tested) if image}
        simulate(Loop(Pool(store), strategy, seed, proof.progress), script, proof.progress, watch, barred)
    if seen[0][0].queue.asked > points[-1].images:
        measure(*seen[0])
    return points


def _next_mark(images: int) -> int:
    return next(mark for power in count() for each in _MARKS[power > 0 :] if (mark := each * 10**power) > images)
