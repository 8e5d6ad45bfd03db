"""The work that a person does to turn suggestions into right labels, and a model of the time that it takes."""

from __future__ import annotations

from dataclasses import astuple, dataclass

from boxhound.boxes import Boxes
from boxhound.detector.metrics import match_voc

CHECK_SECONDS, DRAW_SECONDS = 1.6, 7.0


@dataclass(frozen=True)
class Effort:
    confirmed: int = 0
    deleted: int = 0
    drawn: int = 0
    seconds: float = 0.0
    seconds_unaided: float = 0.0  # to draw every box

    @classmethod
    def of(cls, suggested: Boxes, truth: Boxes) -> Effort:
        """For one image. Even an empty one takes a look."""
        names = {*suggested.labels.tolist(), *truth.labels.tolist()}
        matches = [match_voc(suggested.of(name), truth.of(name)) for name in names]
        right, objects = sum(int(each.hits.sum()) for each in matches), sum(each.objects for each in matches)
        wrong = sum(len(each.hits) for each in matches) - right
        seconds = CHECK_SECONDS * len(suggested) + DRAW_SECONDS * (objects - right)
        return cls(
            right, wrong, objects - right, max(seconds, CHECK_SECONDS), max(DRAW_SECONDS * objects, CHECK_SECONDS)
        )

    def __add__(self, other: Effort) -> Effort:
        return Effort(*(round(a + b, 3) for a, b in zip(astuple(self), astuple(other), strict=True)))
