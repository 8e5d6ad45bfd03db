"""COCO JSON. `iscrowd` marks a difficult box, or, over the whole image, a class with too many objects to box."""

import json
from collections import defaultdict
from dataclasses import asdict
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from boxhound.boxes import Box, Boxes, Labels
from boxhound.errors import BoxhoundError
from boxhound.formats.label_set import LabelledImage, LabelSet

# Tools write ids as 1, 1.0 or "1".
_Id = Annotated[int | str, Field(union_mode="left_to_right")]


class _Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True)


class _Image(_Entry):
    id: _Id
    file_name: str
    width: float | None = None
    height: float | None = None
    sha256: str = ""


class _Category(_Entry):
    id: _Id
    name: str
    supercategory: str | None = None
    description: str | None = None


class _Attributes(_Entry):
    truncated: bool | None = None
    unusual: bool | None = None
    difficult: bool | None = None
    too_many_to_box: bool | None = None


class _Annotation(_Entry):
    image_id: _Id
    category_id: _Id
    bbox: tuple[float, float, float, float]
    iscrowd: bool | None = None
    attributes: Annotated[_Attributes | Any, Field(union_mode="left_to_right")] = None


class _File(_Entry):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


class Coco:
    file_name = "annotations.json"

    def read(self, content: bytes) -> LabelSet | None:
        try:
            data = json.loads(content)
        except (ValueError, RecursionError) as error:
            if b'"images"' in content or b'"annotations"' in content:
                raise BoxhoundError(f"this is not valid JSON ({error}). Mend it, or export it again.") from error
            return None
        if not isinstance(data, dict) or not {"images", "annotations"} & data.keys():
            return None
        try:
            return _label_set(_File.model_validate(data))
        except ValidationError as error:
            first = error.errors()[0]
            where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
            raise BoxhoundError(f"{where[1:]} is not valid COCO ({first['msg']}). Mend that entry.") from error

    def write(self, labels: LabelSet, scores: bool = False) -> bytes:
        ids = {name: number for number, name in enumerate(labels.classes, 1)}
        images, annotations = [], []
        licences: dict[tuple[str, str], int] = {}
        for number, image in enumerate(labels.images, 1):
            size = {"width": image.width, "height": image.height}
            images.append({"id": number, "file_name": image.name, **size} | _given(sha256=image.sha256))
            if credit := image.credit:
                licence = licences.setdefault((credit.licence, credit.licence_url), len(licences) + 1)
                images[-1] |= {"license": licence, "credit": _given(**asdict(credit))}
            for box in image.labels.boxes:
                extra = _given(attributes=_given(truncated=box.truncated, unusual=box.unusual))
                annotations.append(_annotation(box, number, ids) | extra | ({"score": box.score} if scores else {}))
            for name in sorted(image.labels.crowded):
                whole = Box(name, 0, 0, image.width, image.height, difficult=True)
                annotations.append(_annotation(whole, number, ids) | {"attributes": {"too_many_to_box": True}})
        return json.dumps(
            {
                "info": {"description": "Made with Boxhound"},
                "licenses": [{"id": number, "name": name, "url": url} for (name, url), number in licences.items()],
                "categories": [{"id": ids[n], "name": n} | _given(description=d) for n, d in labels.classes.items()],
                "images": images,
                "annotations": [{"id": number, **each} for number, each in enumerate(annotations, 1)],
            }
        ).encode()


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _annotation(box: Box, image_id: int, ids: dict[str, int]) -> dict[str, Any]:
    width, height = box.x2 - box.x1, box.y2 - box.y1
    return {
        "image_id": image_id,
        "category_id": ids[box.label],
        "bbox": [round(value, 2) for value in (box.x1, box.y1, width, height)],
        "area": round(width * height, 2),
        "iscrowd": int(box.difficult),
    }


def _label_set(file: _File) -> LabelSet:
    names = {category.id: category.name for category in file.categories}
    image_ids = {image.id for image in file.images}
    if len(names) < len(file.categories) or len(image_ids) < len(file.images):
        raise BoxhoundError("two images or two categories share an id, so boxes are ambiguous. Give each its own.")

    boxes, crowded = defaultdict(list), defaultdict(set)
    for index, note in enumerate(file.annotations):
        if note.image_id not in image_ids or note.category_id not in names:
            raise BoxhoundError(
                f"annotations[{index}] has image_id {note.image_id} and category_id {note.category_id}, "
                "and the file does not list both. Mend that entry."
            )
        name, (x, y, width, height) = names[note.category_id], note.bbox
        marks = note.attributes if isinstance(note.attributes, _Attributes) else _Attributes()
        if marks.too_many_to_box:
            crowded[note.image_id].add(name)
        else:
            # A box dragged up or to the left has a negative size in some tools.
            (x1, x2), (y1, y2) = sorted((x, x + width)), sorted((y, y + height))
            flags = map(bool, (marks.truncated, marks.unusual, note.iscrowd or marks.difficult))
            boxes[note.image_id].append(Box(name, x1, y1, x2, y2, 1.0, *flags))

    # Some tools list a parent of all classes as a class of its own.
    used = {names[note.category_id] for note in file.annotations}
    parents = {each.supercategory for each in file.categories if each.supercategory != each.name} - used
    classes = {each.name: each.description or "" for each in file.categories if each.name not in parents}
    answered = frozenset(classes)
    images = [
        LabelledImage(
            image.file_name.replace("\\", "/"),
            Labels(Boxes.from_rows(boxes[image.id]), answered, frozenset(crowded[image.id])),
            round(image.width or 0),
            round(image.height or 0),
            image.sha256,
        )
        for image in file.images
    ]
    return LabelSet(classes, images)
