"""The real loop, with a label file in place of a person."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from time import perf_counter

import numpy as np

from boxhound.boxes import Labels
from boxhound.detector.effort import Effort
from boxhound.errors import BoxhoundError
from boxhound.formats.labels.label_set import Problems
from boxhound.formats.labels.reading import read_labels
from boxhound.parallel import Progress, parallel_map, silent
from boxhound.store import Store
from boxhound.workflows.loop import Loop, Turn
from boxhound.workflows.suggestions import suggest
from boxhound.workflows.truth import Truth


@dataclass(frozen=True)
class Script:
    """Answer from `truth` until `budget` images are labelled, or the file has no more."""

    truth: Path
    budget: int
    batch: int | None = None  # answers between trainings; by default, what suits the features
    aliases: Mapping[str, str] = field(default_factory=dict)  # the file's name for a class
    start_with: int = 0  # images of each class, as a person would bring examples
    crowd: tuple[int, float] | None = None  # a number of made-up workers, and the share of them that is careless

    def __post_init__(self) -> None:
        if self.budget < 0 or self.start_with < 0 or (self.batch is not None and self.batch < 1):
            raise BoxhoundError("The budget and the images to start with must be 0 or more, and the batch 1 or more.")

    def answers(self, store: Store) -> tuple[dict[int, Labels], Problems]:
        """By image id, for the images that the file labels for every class."""
        names = [each.name for each in store.classes.required()]
        truth = Truth(self.truth, read_labels(self.truth, names), names, self.aliases)
        given = truth.for_project(store).items()
        return {row.id: labels for row, labels in given if len(labels.answered) == len(names)}, dict(truth.problems)


@dataclass(frozen=True)
class Simulated:
    labelled: int  # images in the project that are now labelled for every class
    asked: list[str]
    seconds: list[float]  # from each batch of answers to a retrained model and a re-ranked pool
    problems: Problems
    effort: Effort  # of one person who corrects the suggestions
    crowd_answers: int = 0


def simulate(
    loop: Loop,
    script: Script,
    progress: Progress = silent,
    watch: Callable[[Turn, Effort], None] = lambda *_: None,
    barred: Collection[int] = (),
) -> Simulated:
    """`watch` sees every turn, with the effort so far. The `barred` images are not asked about."""
    answers, problems = script.answers(loop.pool.store)
    answers = {image: labels for image, labels in answers.items() if image not in barred}
    with loop.promoter.keeping_to(answers):
        loop.turn()
        return _simulate(loop, script, answers, problems, progress, watch)


def _simulate(
    loop: Loop,
    script: Script,
    answers: Mapping[int, Labels],
    problems: Problems,
    progress: Progress,
    watch: Callable[[Turn, Effort], None],
) -> Simulated:
    store, first = loop.pool.store, loop.finish()
    turn = first
    effort, seconds, spent = Effort(), [], store.tasks.spent().answers
    watch(turn, effort)

    def turns() -> Iterator[tuple[Turn, float]]:
        if examples := _examples(turn, answers, script, loop.seed):
            yield _answer(loop, answers, examples)
        if script.crowd:
            from boxhound.workflows.sharing.simulation import crowd_turns

            yield from crowd_turns(loop, turn, answers, script.budget, *script.crowd)
            return
        unanswerable = set(range(store.images.last_id() + 1)) - answers.keys()
        while True:
            size = _room(turn, script, script.batch or loop.pool.method.round(turn.queue.asked))
            if not (some := list(islice(turn.queue.order(barred=unanswerable), size))):
                return
            yield _answer(loop, answers, some)

    def corrections(image: int) -> Effort:
        return Effort.of(suggest(loop.pool, turn, after.images[image], Labels()), answers[image].boxes)

    for after, took in turns():
        effort = sum(parallel_map(corrections, [] if script.crowd else _newly_labelled(turn, after)), effort)
        turn = loop.finish()
        seconds.append(took)
        progress("Simulating", turn.queue.asked, script.budget)
        watch(turn, effort)
    asked = [turn.images[image].name for image in _newly_labelled(first, turn)]
    return Simulated(turn.queue.asked, asked, seconds, problems, effort, store.tasks.spent().answers - spent)


def _room(turn: Turn, script: Script, wanted: int) -> int:
    return max(0, min(wanted, script.budget - turn.queue.asked))


def _examples(turn: Turn, answers: Mapping[int, Labels], script: Script, seed: int) -> list[int]:
    """Random images, until each class is in `start_with` of the labelled ones."""
    labelled, chosen = dict(turn.known.labels), []
    order = np.random.default_rng(seed).permutation(sorted(answers)).tolist()
    for name in turn.known.names if script.start_with else ():
        lacking = script.start_with - sum(not given.boxes.of(name).difficult.all() for given in labelled.values())
        holding = (
            image for image in order if image not in labelled and not answers[image].boxes.of(name).difficult.all()
        )
        chosen += list(islice(holding, max(0, lacking)))
        labelled |= {image: answers[image] for image in chosen}
    return chosen[: _room(turn, script, len(chosen))]


def _answer(loop: Loop, answers: Mapping[int, Labels], images: list[int]) -> tuple[Turn, float]:
    start, rows = perf_counter(), loop.pool.store.images.some(images)
    for image in images:
        loop.pool.store.answers.record(rows[image], answers[image], "simulation")
    return loop.turn(), perf_counter() - start


def _newly_labelled(before: Turn, after: Turn) -> list[int]:
    return [image for image, now in after.known.labels.items() if now != before.known.labels.get(image)]
