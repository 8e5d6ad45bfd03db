"""COCO JSON. `iscrowd` marks a difficult box, or, over the whole image, a class with too many objects to box."""

import json
from dataclasses import asdict
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from boxhound.boxes import Box
from boxhound.errors import BoxhoundError
from boxhound.formats.labels.draft import Draft, Format, is_set
from boxhound.formats.labels.label_set import PREDICTED, TRAIN, VALIDATION, LabelSet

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


class _Annotation(_Entry):
    image_id: _Id
    category_id: _Id
    bbox: tuple[float, float, float, float]
    iscrowd: bool | None = None
    attributes: Any = None


class _File(_Entry):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


class Coco(Format):
    title, kind, file_name, lists_classes = "COCO", "json", "annotations.json", True

    def read(self, data: Any, name: PurePosixPath, draft: Draft) -> bool:
        if not isinstance(data, dict) or not {"images", "annotations"} & data.keys() or "data" in data:
            return False
        if "categories" not in data and '"caption"' in json.dumps(data.get("annotations"))[:1000]:
            return False  # it lies beside the boxes in COCO's own download
        try:
            _read(_File.model_validate(data), name, draft)
        except ValidationError as error:
            first = error.errors()[0]
            where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
            raise BoxhoundError(f"{where[1:]} is not valid COCO ({first['msg']}). Mend that entry.") from error
        return True

    def write(self, labels: LabelSet) -> dict[str, bytes]:
        """With a validation split, there is a file for each side."""
        if not (held := [image for image in labels.images if image.split == VALIDATION]):
            return {self.file_name: self.dump(labels)}
        sides = {VALIDATION: held, TRAIN: [image for image in labels.images if image.split != VALIDATION]}
        return {f"{side}.json": self.dump(LabelSet(labels.classes, images)) for side, images in sides.items()}

    def dump(self, labels: LabelSet, scores: bool = False) -> bytes:
        ids = {name: number for number, name in enumerate(labels.classes, 1)}
        images, annotations = [], []
        licences: dict[tuple[str, str], int] = {}
        for number, image in enumerate(labels.images, 1):
            size = {"width": image.width, "height": image.height}
            images.append({"id": number, "file_name": image.name, **size} | _given(sha256=image.sha256))
            if credit := image.credit:
                licence = licences.setdefault((credit.licence, credit.licence_url), len(licences) + 1)
                images[-1] |= {"license": licence, "credit": _given(**asdict(credit))}
            for box, marks in image.marked():
                extra = _given(attributes={mark: True for mark in marks if mark != "difficult"})
                scored = {"score": box.score} if scores or PREDICTED in marks else {}
                annotations.append(_annotation(box, number, ids) | extra | scored)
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


def _read(file: _File, name: PurePosixPath, draft: Draft) -> None:
    names = {category.id: category.name for category in file.categories}
    image_ids = {image.id for image in file.images}
    if len(names) < len(file.categories) or len(image_ids) < len(file.images):
        raise BoxhoundError("two images or two categories share an id, so boxes are ambiguous. Give each its own.")

    entries = {each.id: draft.image(name, each.file_name, each.width, each.height, each.sha256) for each in file.images}
    for index, note in enumerate(file.annotations):
        if note.image_id not in image_ids or note.category_id not in names:
            raise BoxhoundError(
                f"annotations[{index}] has image_id {note.image_id} and category_id {note.category_id}, "
                "and the file does not list both. Mend that entry."
            )
        (x, y, width, height), given = note.bbox, note.attributes if isinstance(note.attributes, dict) else {}
        marks = [mark for mark in given if is_set(given[mark])] + ["difficult"] * bool(note.iscrowd)
        entries[note.image_id].add(names[note.category_id], (x, y, x + width, y + height), marks)

    # Some tools list a parent of all classes as a class of its own.
    used = {names[note.category_id] for note in file.annotations}
    parents = {each.supercategory for each in file.categories if each.supercategory != each.name} - used
    draft.classes = {each.name: each.description or "" for each in file.categories if each.name not in parents}
