"""Write detections as CSV, JSON or COCO."""

import csv
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TextIO

from boxhound.boxes import Box
from boxhound.formats.coco import Coco
from boxhound.formats.label_set import LabelledImage, LabelSet
from boxhound.formats.sheets import inert, inert_path

_COLUMNS = ("label", "x1", "y1", "x2", "y2", "score")


def box_fields(box: Box) -> dict[str, Any]:
    return dict(
        zip(_COLUMNS, (box.label, *(round(edge, 2) for edge in box[1:5]), float(f"{box.score:.6g}")), strict=True)
    )


def _write_csv(classes: Sequence[str], images: Iterable[LabelledImage], out: TextIO) -> None:
    writer = csv.DictWriter(out, ("image", *_COLUMNS), lineterminator="\n")
    writer.writeheader()
    for image in images:
        name = inert_path(image.name)
        for box in image.labels.boxes:
            writer.writerow({"image": name, **box_fields(box), "label": inert(box.label)})


def _write_json(classes: Sequence[str], images: Iterable[LabelledImage], out: TextIO) -> None:
    entries = [
        {"image": each.name, "width": each.width, "height": each.height, "boxes": [*map(box_fields, each.labels.boxes)]}
        for each in images
    ]
    print(json.dumps(entries), file=out)


def _write_coco(classes: Sequence[str], images: Iterable[LabelledImage], out: TextIO) -> None:
    print(Coco().write(LabelSet(dict.fromkeys(classes, ""), list(images)), scores=True).decode(), file=out)


WRITERS: dict[str, Callable[[Sequence[str], Iterable[LabelledImage], TextIO], None]] = {
    "csv": _write_csv,
    "json": _write_json,
    "coco": _write_coco,
}
