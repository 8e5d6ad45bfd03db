"""boxhound.json, beside an exported data set: which answers made it, and whatever its format has no place for."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel, ValidationError

from boxhound.boxes import Boxes, Labels, iou
from boxhound.errors import BoxhoundError
from boxhound.formats.labels.label_set import PREDICTED, PREDICTIONS, LabelledImage, LabelSet
from boxhound.formats.labels.matching import pair_up

NAME = "boxhound.json"

_SAME_BOX = 0.7  # IoU


class _Image(BaseModel):
    name: str
    sha256: str
    split: str = ""
    crowded: list[str] = []
    flagged: list[tuple[float, float, float, float, bool, bool, bool]] = []  # in shares
    withheld: list[tuple[str, float, float, float, float, bool, bool, bool]] | None = None


class Manifest(BaseModel):
    format: str
    classes: dict[str, str]
    record: dict[str, Any]
    images: list[_Image]


def write_manifest(
    format: str, labels: LabelSet, record: Mapping[str, Any], withheld: Sequence[LabelledImage]
) -> bytes:
    """`withheld` images are not in the label files. Flags are kept for YOLO, which has no place for them."""

    def about(image: LabelledImage) -> dict[str, Any]:
        shares = image.labels.boxes.scaled(1 / image.width, 1 / image.height)
        rows = [[box.label, *(round(edge, 7) for edge in box[1:5]), *box[6:]] for box in shares]
        given = {"name": image.name, "sha256": image.sha256, "split": image.split}
        if image.sha256 in hidden:
            return given | {"crowded": sorted(image.labels.crowded), "withheld": rows}
        return given | ({"flagged": [row[1:] for row in rows if any(row[5:])]} if format == "yolo" else {})

    hidden = {image.sha256 for image in withheld}
    images = [*map(about, [*labels.images, *withheld])]
    return json.dumps({"format": format, "classes": labels.classes, "record": record, "images": images}).encode()


def read_manifest(content: bytes) -> Manifest:
    try:
        return Manifest.model_validate_json(content)
    except ValidationError as error:
        raise BoxhoundError(f"it is damaged ({error.errors()[0]['msg']}). Remove it, or export again.") from error


def completed(labels: LabelSet, manifest: Manifest) -> LabelSet:
    """The label files decide the boxes, so that changes made in another tool stand."""
    listed = [each for each in manifest.images if each.withheld is None]
    pairs = pair_up(labels.images, [PurePosixPath(each.name) for each in listed]).pairs
    own = {id(image): listed[position] for image, position in pairs}
    classes, images, problems = manifest.classes | labels.classes | manifest.classes, [], dict(labels.problems)
    for image in labels.images:
        if not (about := own.get(id(image))):
            images.append(image)
        elif about.split == PREDICTED and manifest.format == "yolo":
            problems.setdefault(PREDICTIONS, []).append(image.name)
        else:
            boxes = image.labels.boxes
            for row in about.flagged if len(boxes) else ():
                overlaps = iou(boxes.xyxy, Boxes([row[:4]], [""]).xyxy)[:, 0] - 0.01 * boxes.flags.any(axis=1)
                if overlaps.max() > _SAME_BOX:
                    boxes.flags[overlaps.argmax()] = row[4:]
            unused = classes.keys() - labels.classes.keys()
            given = replace(image.labels, answered=image.labels.answered | unused)
            images.append(replace(image, labels=given, sha256=about.sha256))
    for each in (each for each in manifest.images if each.withheld is not None):
        rows = each.withheld or []
        boxes = Boxes([row[1:5] for row in rows], [row[0] for row in rows], flags=[row[5:] for row in rows] or None)
        given = Labels(boxes, frozenset(manifest.classes), frozenset(each.crowded))
        images.append(LabelledImage(each.name, given, sha256=each.sha256, in_shares=True))
    return LabelSet(classes, images, problems)
