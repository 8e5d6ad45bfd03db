"""The real loop, with a label file in place of a person."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from time import perf_counter

from boxhound.boxes import Labels
from boxhound.errors import BoxhoundError
from boxhound.formats.table import read_labels
from boxhound.parallel import Progress, silent
from boxhound.workflows.loop import Loop, Turn
from boxhound.workflows.truth import Problems, Truth


@dataclass(frozen=True)
class Simulated:
    labelled: int  # images in the project that are now labelled for every class
    asked: list[str]
    seconds: list[float]  # from each batch of answers to a retrained model and a re-ranked pool
    problems: Problems
    crowd_answers: int = 0


def simulate(
    loop: Loop,
    truth_path: Path,
    budget: int,
    batch: int = 1,
    progress: Progress = silent,
    watch: Callable[[Turn], None] = lambda turn: None,
    crowd: tuple[int, float] | None = None,
) -> Simulated:
    """Answer until `budget` images are labelled, or the file has no more. `watch` sees every turn.

    `crowd` is a number of made-up workers and the share of them that is careless.
    """
    if budget < 0 or batch < 1:
        raise BoxhoundError("The budget must be 0 or more, and the batch 1 or more.")
    store = loop.pool.store
    names = store.classes.required()
    truth = Truth(truth_path, read_labels(truth_path), [each.name for each in names])
    answers = {row.id: given for row, given in truth.for_project(store).items() if len(given.answered) == len(names)}

    first = turn = loop.turn()
    watch(turn)
    if crowd:
        from boxhound.workflows.sharing.simulation import crowd_turns

        turns = crowd_turns(loop, turn, answers, budget, *crowd)
    else:
        turns = _turns(loop, turn, answers, budget, batch)
    spent, seconds = store.tasks.spent().answers, []
    for turn, took in turns:
        seconds.append(took)
        progress("Simulating", turn.queue.asked, budget)
        watch(turn)
    asked = [
        turn.images[image].name for image, now in turn.known.labels.items() if now != first.known.labels.get(image)
    ]
    return Simulated(turn.queue.asked, asked, seconds, dict(truth.problems), store.tasks.spent().answers - spent)


def _turns(loop: Loop, turn: Turn, answers: dict[int, Labels], budget: int, batch: int) -> Iterator[tuple[Turn, float]]:
    unanswerable = turn.images.keys() - answers.keys()
    while images := list(islice(turn.order(barred=unanswerable), max(0, min(batch, budget - turn.queue.asked)))):
        start = perf_counter()
        for image in images:
            loop.pool.store.answers.record(image, answers[image.id], "simulation")
        yield (turn := loop.turn()), perf_counter() - start
