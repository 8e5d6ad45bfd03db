"""Workers' raw answers, read as evidence."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from boxhound.boxes import Box, Boxes
from boxhound.crowd.traps import suspects, untouched
from boxhound.store import Store
from boxhound.store.tasks import Raw, Row

# An image, and the classes that were asked about it. Answers to different questions are merged apart.
Question = tuple[int, frozenset[str]]


@dataclass(frozen=True)
class Response:
    raw: Raw
    question: Question
    boxes: Boxes  # as shares of the image, without any planted one
    own: Boxes  # those that are not suggestions left as they were
    crowded: frozenset[str]
    noticed: bool | None  # the planted box, if there was one


def to_boxes(rows: Sequence[Row], names: Mapping[int, str]) -> Boxes:
    return Boxes.from_rows(Box(names[row[0]], *row[1:5], 1.0, *row[5:]) for row in rows if row[0] in names)  # type: ignore[call-arg]


def edges(rows: Sequence[Row]) -> np.ndarray:
    return np.array([row[1:5] for row in rows], float).reshape(-1, 4)


def noticed(planted: Row | None, given: Sequence[Row]) -> bool | None:
    return None if planted is None else not untouched(edges(given), edges([planted])).any()


class Evidence:
    """Each answer is read once, until the classes change. For one thread at a time."""

    def __init__(self, store: Store) -> None:
        self.responses: list[Response] = []
        self._store = store
        self._names: dict[int, str] = {}

    def refresh(self) -> None:
        if (names := self._store.classes.names_by_id()) != self._names:
            self._names, self.responses = names, []
        last = self.responses[-1].raw.serial if self.responses else 0
        self.responses = self.responses + [self._read(raw) for raw in self._store.tasks.answered(last)]

    def with_suspicion(self) -> list[tuple[Response, bool]]:
        """Each answer to a box task, and whether its suggestions may have been accepted unseen."""
        by_person = defaultdict(list)
        for each in self.responses:
            if each.raw.kind == "boxes":
                by_person[each.raw.person].append(each)
        judged = (zip(given, suspects([each.noticed for each in given]), strict=True) for given in by_person.values())
        return sorted((pair for pairs in judged for pair in pairs), key=lambda pair: pair[0].raw.serial)

    def _read(self, raw: Raw) -> Response:
        names = self._names
        # A merged class was asked about only if every class that went into it was.
        asked = frozenset(names.values()) - {names[each] for each in names.keys() - raw.classes}
        if raw.kind == "grid":
            # A yes may have been for a class that is gone.
            asked = asked if not raw.answer or names.keys() >= set(raw.classes) else frozenset()
            return Response(raw, (raw.image, asked), _NONE, _NONE, frozenset(), None)
        boxes = to_boxes([row for row in raw.answer["boxes"] if names.get(row[0]) in asked], names)
        if raw.planted:
            boxes = boxes[~untouched(boxes.xyxy, edges([raw.planted]))]
        own = boxes[~untouched(boxes.xyxy, edges(raw.suggested))]
        crowded = asked & {names.get(each) for each in raw.answer["crowded"]}
        return Response(raw, (raw.image, asked), boxes, own, crowded, noticed(raw.planted, raw.answer["boxes"]))


_NONE = Boxes()
