"""Images and boxes as the page knows them. It names a class by id, so an answer outlives a rename."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, FiniteFloat

from boxhound.boxes import FLAGS, Box
from boxhound.store.images import ImageRow
from boxhound.workflows.loop import Turn

Json = dict[str, Any]


class DrawnBox(BaseModel):
    class_id: int
    x1: FiniteFloat
    y1: FiniteFloat
    x2: FiniteFloat
    y2: FiniteFloat
    truncated: bool = False
    unusual: bool = False
    difficult: bool = False


def image_json(image: ImageRow) -> Json:
    return {"id": image.sha256, "name": image.name, "width": image.width, "height": image.height}


def class_ids(turn: Turn, names: Iterable[str]) -> list[int]:
    wanted = set(names)
    return [each.id for each in turn.known.classes if each.name in wanted]


def boxes_json(turn: Turn, boxes: Iterable[Box], scored: bool = False) -> list[Json]:
    ids = {each.name: each.id for each in turn.known.classes}
    return [
        {"class_id": ids[box.label], **{edge: round(getattr(box, edge), 2) for edge in ("x1", "y1", "x2", "y2")}}
        | ({"score": box.score} if scored else {flag: getattr(box, flag) for flag in FLAGS})
        for box in boxes
        if box.label in ids
    ]
