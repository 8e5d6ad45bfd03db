"""Merge a file of many people's answers. No project is needed."""

import os
from collections.abc import Hashable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from boxhound.crowd import stopping
from boxhound.crowd.votes import Votes, merge_votes
from boxhound.errors import BoxhoundError
from boxhound.formats.crowd_answers import BoxRows, VoteRows, read_answers
from boxhound.formats.detections import box_fields

METHODS = ("reliability", "mean-shift")

_BOX_COLUMNS = ("image", "label", "x1", "y1", "x2", "y2", "score")


@dataclass(frozen=True)
class Agreed:
    rows: list[dict[str, Any]]  # one for each box or vote; an image with no box has a row with no values
    images: int
    answers: int  # that were used
    workers: dict[Hashable, dict[str, float]]


def consensus(
    path: str | os.PathLike[str], method: str = "reliability", stop_early: bool = False, budget: float | None = None
) -> Agreed:
    """`stop_early` reads an image's answers in order, while in doubt; `budget` caps their mean number."""
    if method not in METHODS:
        raise BoxhoundError(f'There is no method "{method}". Choose from: {", ".join(METHODS)}.')
    if budget is not None and not 1 <= budget <= 1000:
        raise BoxhoundError(f"The budget must be from 1 to 1,000 answers an image, not {budget}.")
    early, answers = stop_early or budget is not None, read_answers(Path(path))
    if method == "mean-shift" and (early or isinstance(answers, VoteRows)):
        raise BoxhoundError("Mean shift merges only boxes, and all of them. Leave --method out.")
    return _votes(answers, early, budget) if isinstance(answers, VoteRows) else _boxes(answers, method, early, budget)


def _votes(given: VoteRows, early: bool, budget: float | None) -> Agreed:
    def merge(some: list[tuple[str, str, str]]) -> Votes:
        images, workers, labels = zip(*some, strict=True)
        return merge_votes(images, workers, labels, names=names)

    def doubt(votes: Votes) -> dict[Hashable, float]:
        return dict(zip(votes.images, votes.doubt.tolist(), strict=True))

    if early:
        names = dict.fromkeys(given.labels)
        votes = stopping.replay(
            [(vote[0], vote) for vote in zip(*given, strict=True)], merge, doubt, stopping.VOTE_DOUBT, budget
        )
    else:
        votes = merge_votes(*given)
    scores = (1 - votes.doubt).round(4).tolist()
    rows = [
        {"image": image, "label": label, "score": score}
        for (image, label), score in zip(votes.labels.items(), scores, strict=True)
    ]
    return Agreed(
        rows, len(rows), int(votes.counts.sum()), {who: {"accuracy": each} for who, each in votes.accuracy.items()}
    )


def _boxes(given: BoxRows, method: str, early: bool, budget: float | None) -> Agreed:
    from boxhound.crowd.answers import Answer  # the rest load numba, which votes do not need
    from boxhound.crowd.mean_shift import merge_by_mean_shift
    from boxhound.crowd.merging import merge_boxes

    answers = [Answer(image, worker, boxes) for (image, worker), boxes in given.items()]
    if early:
        keyed = [(each.image, each) for each in answers]
        merged = stopping.replay(keyed, merge_boxes, lambda result: result.doubt, stopping.BOX_DOUBT, budget)
    else:
        merged = merge_by_mean_shift(answers) if method == "mean-shift" else merge_boxes(answers)

    def rows() -> Iterator[dict[str, Any]]:
        for image, boxes in merged.boxes.items():
            for fields in [*map(box_fields, boxes)] or [{}]:
                yield dict.fromkeys(_BOX_COLUMNS) | fields | {"image": image}

    workers = {who: asdict(each) for who, each in merged.workers.items()}
    return Agreed(list(rows()), len(merged.boxes), sum(merged.answers.values()), workers)
