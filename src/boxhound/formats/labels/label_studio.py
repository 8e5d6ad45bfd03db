"""Label Studio's JSON: a list of tasks, with boxes in percent."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import parse_qs, quote, unquote, urlsplit
from xml.etree.ElementTree import Element

from boxhound.boxes import Box, Boxes
from boxhound.errors import BoxhoundError
from boxhound.formats.labels.draft import Draft, Entry, Format, turned
from boxhound.formats.labels.label_set import PREDICTED, LabelSet
from boxhound.formats.labels.markup import child, parse_xml, to_xml
from boxhound.images import SUFFIXES

Json = Mapping[str, Any]

_OTHER_SHAPES = ("polygonlabels", "brushlabels", "ellipselabels", "keypointlabels")
_FAULTS = (AttributeError, KeyError, TypeError, ValueError, IndexError)


class Config(NamedTuple):
    """What a project's labelling configuration calls things."""

    from_name: str = "label"
    to_name: str = "image"
    field: str = "image"  # of a task's data
    labels: Sequence[str] = ()

    @classmethod
    def read(cls, text: str) -> "Config":
        root = parse_xml(text.encode(errors="replace"))
        for control in root.iter("rectanglelabels"):
            for image in (each for each in root.iter("image") if each.get("name") == control.get("toName")):
                labels = [each.get("alias") or each.get("value", "") for each in control.iter("label")]
                return cls(control.get("name", ""), image.get("name", ""), image.get("value", "").lstrip("$"), labels)
        raise BoxhoundError("The labelling configuration needs an <Image> with <RectangleLabels>.")

    def result(self, boxes: Iterable[tuple[Box, list[str]]], width: int, height: int) -> list[dict[str, Any]]:
        def region(number: int, box: Box, marks: list[str]) -> dict[str, Any]:
            sides = box.x1 / width, box.y1 / height, (box.x2 - box.x1) / width, (box.y2 - box.y1) / height
            value = {key: round(100 * v, 5) for key, v in zip(("x", "y", "width", "height"), sides, strict=True)}
            return {
                **{"id": f"box{number}", "type": "rectanglelabels", "from_name": self.from_name},
                **{"to_name": self.to_name, "original_width": width, "original_height": height, "image_rotation": 0},
                "value": value | {"rotation": 0, "rectanglelabels": [box.label]},
                **(
                    {"score": round(box.score, 4)} if PREDICTED in marks else {"meta": {"text": marks}} if marks else {}
                ),
            }

        return [region(number, *each) for number, each in enumerate(boxes)]


class LabelStudio(Format):
    title, kind, file_name = "Label Studio", "json", "tasks.json"

    def read(self, document: Any, name: PurePosixPath, draft: Draft) -> bool:
        tasks = [*map(_in_full, document if isinstance(document, list) else [document])]
        if not any(tasks):
            return False
        for at, task in enumerate(tasks):
            try:
                _read_task(task, name, draft)
            except _FAULTS as error:
                raise BoxhoundError(f"task {at + 1} is not as Label Studio writes it ({error!r}). Mend it.") from error
        return True

    def write(self, labels: LabelSet) -> dict[str, bytes]:
        tasks: list[dict[str, Any]] = []
        for number, image in enumerate(labels.images, 1):
            result = {"result": Config().result(image.marked(), image.width, image.height)}
            data = {"image": f"/data/local-files/?d={quote(self.image_path(image))}"}
            meta = {"sha256": image.sha256} | ({} if tasks else {"classes": list(labels.classes)})
            tasks.append({"id": number, "data": data | ({"split": image.split} if image.split else {}), "meta": meta})
            if image.split == PREDICTED:
                tasks[-1]["predictions"] = [result | {"model_version": "boxhound"}]
            else:
                tasks[-1]["annotations"] = [result | {"was_cancelled": False}]
        child(view := Element("View"), "Image", name="image", value="$image")
        control = child(view, "RectangleLabels", name="label", toName="image")
        for name in labels.classes:
            child(control, "Label", value=name)
        return {"labelling-config.xml": to_xml(view, declared=False), self.file_name: json.dumps(tasks).encode()}


def file_name_in(address: str) -> str:
    if not re.match(r"/data/|\w\w+://", address):
        return address
    parts = urlsplit(address)
    return parse_qs(parts.query).get("d", [unquote(parts.path)])[0].lstrip("/")


def read_annotations(annotations: Sequence[Json], entry: Entry) -> bool:
    """Fills an entry, in shares, and says whether anyone answered. Several people's boxes are merged."""
    given = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
    latest = {}
    for each in [one for one in given if one.get("ground_truth")] or given:
        who = each.get("completed_by")
        latest[str(who.get("id") if isinstance(who, dict) else who)] = own = Entry(entry.name)
        try:
            for region in each["result"]:
                _add(own, region)
        except _FAULTS as error:
            raise BoxhoundError(f"a region on {entry.name} is not as Label Studio writes it ({error!r}).") from error
        entry.width, entry.height = own.width or entry.width, own.height or entry.height
    for own in latest.values():
        entry.boxes, entry.crowded, entry.unsure = own.boxes, entry.crowded | own.crowded, entry.unsure | own.unsure
    if len(latest) > 1:
        from boxhound.crowd.answers import Answer
        from boxhound.crowd.merging import merge_boxes

        answers = [Answer(0, who, Boxes.from_rows(own.boxes), bool(own.crowded)) for who, own in latest.items()]
        entry.boxes = list(merge_boxes(answers).boxes[0])
    return bool(latest)


def _read_task(task: Json, name: PurePosixPath, draft: Draft) -> None:
    data, meta = task["data"], task.get("meta") or {}
    named = (file_name_in(each) for each in data.values() if isinstance(each, str))
    images = [each for each in named if PurePosixPath(each).suffix.lower() in SUFFIXES]
    image = file_name_in(data["image"]) if "image" in data or not images else images[0]
    draft.classes |= dict.fromkeys(map(str, meta.get("classes", ())), "")
    uploaded = re.search(r"(?:^|/)upload/(?:\d+/)?[0-9a-f]{8}-(.+)", image)
    aliases = (uploaded[1], uploaded[1].replace("_", " ")) if uploaded else ()
    entry = draft.image(name, image, sha256=str(meta.get("sha256", "")), in_shares=True, aliases=aliases)
    if not read_annotations(task.get("annotations") or task.get("completions") or [], entry):
        draft.problems["were skipped or never annotated, and stay unlabelled"].append(draft.entries.pop().name)


def _add(entry: Entry, region: Json) -> None:
    value = region.get("value") or {}
    kind = next((key for key in value if key.endswith("labels")), "")
    if kind in _OTHER_SHAPES:
        entry.unsure.update(value[kind])
    elif kind == "rectanglelabels" or (kind == "labels" and "width" in value):
        entry.width, entry.height = (float(region.get(f"original_{side}") or 0) for side in ("width", "height"))
        across, down = entry.width or 1, entry.height or 1
        x, y, width, height = (float(value.get(key, math.nan)) / 100 for key in ("x", "y", "width", "height"))
        edges = x * across, y * down, (x + width) * across, (y + height) * down
        x1, y1, x2, y2 = turned(edges, float(value.get("rotation") or 0), edges[:2])
        for label in value[kind] or [""]:
            marks = (region.get("meta") or {}).get("text") or []
            entry.add(str(label), (x1 / across, y1 / down, x2 / across, y2 / down), marks)


def _in_full(task: Any) -> Json:
    """From any of the shapes that are exported: a task, JSON-MIN, or one annotation of a task."""
    if not isinstance(task, dict):
        return {}
    if isinstance(task.get("data"), dict):
        return task
    if "result" in task and isinstance(task.get("task"), dict):
        return task["task"] | {"annotations": [task]}
    if "image" not in task or not {"annotator", "annotation_id", "id"} & task.keys():
        return {}
    values = [v for each in task.values() if isinstance(each, list) for v in each if isinstance(v, dict)]
    result = [each | {"value": each} for each in values]
    return {"data": task, "annotations": [{"result": result}] if result or task.get("annotation_id") else []}
