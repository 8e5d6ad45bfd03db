"""Images and boxes as the page knows them. It names a class by id, so an answer outlives a rename."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, FiniteFloat

from boxhound.boxes import FLAGS, Boxes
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


def boxes_json(turn: Turn, boxes: Boxes, scored: bool = False) -> list[Json]:
    ids = {each.name: each.id for each in turn.known.classes}
    keys = ("class_id", "x1", "y1", "x2", "y2", *(("score",) if scored else FLAGS))
    rest = (boxes.scores[:, None] if scored else boxes.flags).tolist()
    rows = zip(boxes.labels.tolist(), boxes.xyxy.round(2).tolist(), rest, strict=True)
    return [dict(zip(keys, (ids[name], *edges, *more), strict=True)) for name, edges, more in rows if name in ids]
