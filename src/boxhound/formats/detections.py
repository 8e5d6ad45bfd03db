"""Detections, and writing them: a row for each box or for each image, JSON, or COCO."""

import csv
import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from boxhound.boxes import Box, Boxes, Labels
from boxhound.formats.sheets import inert, inert_path

_COLUMNS = ("label", "x1", "y1", "x2", "y2", "score")
_PER_IMAGE = ("image", "taken", "seconds", "total")


@dataclass(frozen=True)
class Detection:
    """The result for one image, or one frame of a video. If a file could not be read, `error` says why."""

    path: Path
    boxes: Boxes = field(default_factory=Boxes)
    width: int = 0
    height: int = 0
    error: str = ""
    taken: str = ""  # by the camera's clock, in ISO 8601
    frame: int | None = None
    seconds: float | None = None  # into the video

    @property
    def name(self) -> str:
        return self.path.as_posix() + ("" if self.frame is None else f"#frame={self.frame}")


def box_fields(box: Box) -> dict[str, Any]:
    return dict(
        zip(_COLUMNS, (box.label, *(round(edge, 2) for edge in box[1:5]), float(f"{box.score:.6g}")), strict=True)
    )


def _write_csv(classes: Sequence[str], images: Iterable[Detection], out: TextIO) -> None:
    writer = csv.DictWriter(out, ("image", *_COLUMNS), lineterminator="\n")
    writer.writeheader()
    for image in images:
        name = inert_path(image.name)
        for box in image.boxes:
            writer.writerow({"image": name, **box_fields(box), "label": inert(box.label)})


def _write_counts(classes: Sequence[str], images: Iterable[Detection], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow([*_PER_IMAGE, *(f"{name} (count)" if name in _PER_IMAGE else inert(name) for name in classes)])
    for each in images:
        counts = Counter(each.boxes.labels.tolist())
        writer.writerow(
            [inert_path(each.name), each.taken, each.seconds, len(each.boxes), *map(counts.__getitem__, classes)]
        )


def _write_json(classes: Sequence[str], images: Iterable[Detection], out: TextIO) -> None:
    entries = [
        {"image": each.name, "width": each.width, "height": each.height, "boxes": [*map(box_fields, each.boxes)]}
        | ({"taken": each.taken} if each.taken else {})
        | ({} if each.frame is None else {"frame": each.frame, "seconds": each.seconds})
        for each in images
    ]
    print(json.dumps(entries), file=out)


def _write_coco(classes: Sequence[str], images: Iterable[Detection], out: TextIO) -> None:
    from boxhound.formats.labels.coco import Coco
    from boxhound.formats.labels.label_set import LabelledImage, LabelSet

    entries = [LabelledImage(each.name, Labels(each.boxes), each.width, each.height) for each in images]
    print(Coco().dump(LabelSet(dict.fromkeys(classes, ""), entries), scores=True).decode(), file=out)


WRITERS: dict[str, Callable[[Sequence[str], Iterable[Detection], TextIO], None]] = {
    "csv": _write_csv,
    "counts": _write_counts,
    "json": _write_json,
    "coco": _write_coco,
}
