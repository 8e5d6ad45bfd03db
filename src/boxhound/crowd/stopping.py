"""Ask for another answer only while the result is in doubt."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeVar

LEAST_ANSWERS = 2  # nothing checks a lone answer
BOX_DOUBT = 0.03
VOTE_DOUBT = 0.002  # low, since voters err together more than the model allows

Given = TypeVar("Given")
Result = TypeVar("Result")


def in_doubt(doubt: float, answers: int, enough: float) -> bool:
    """Each further answer clears up less, so it takes more doubt to be worth one."""
    return doubt > enough * max(answers - 1, 1)


def replay(
    answers: Sequence[tuple[Hashable, Given]],
    merge: Callable[[list[Given]], Result],
    doubt: Callable[[Result], Mapping[Hashable, float]],
    enough: float,
    budget: float | None = None,
) -> Result:
    """Merge as if each image's answers, in their order, had been bought one at a time. Later ones are never seen.

    Buying stops at `enough` doubt; or, given a `budget` of answers an image, when that is spent on the most doubtful.
    """
    by_image: dict[Hashable, list[Given]] = defaultdict(list)
    for image, answer in answers:
        by_image[image].append(answer)
    least = LEAST_ANSWERS if budget is None else min(LEAST_ANSWERS, int(budget))
    bought = {image: min(least, len(given)) for image, given in by_image.items()}
    left = math.inf if budget is None else int(budget * len(bought)) - sum(bought.values())
    while True:
        result = merge([answer for image, given in by_image.items() for answer in given[: bought[image]]])
        doubts = {image: each for image, each in doubt(result).items() if bought[image] < len(by_image[image])}
        if budget is None:
            more = [image for image in doubts if in_doubt(doubts[image], bought[image], enough)]
        else:
            more = sorted(doubts, key=lambda image: -doubts[image] / max(bought[image] - 1, 1))[
                : int(min(left, len(bought) * budget / 24 + 1))
            ]
        if not more:
            return result
        left -= len(more)
        for image in more:
            bought[image] += 1
