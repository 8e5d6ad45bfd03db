"""What every reader fills in, and what a format is."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, Protocol

import numpy as np

from boxhound.boxes import FLAGS, Box, Boxes, Labels
from boxhound.errors import BoxhoundError
from boxhound.formats.labels.label_set import PREDICTED, PREDICTIONS, TOO_MANY, LabelledImage, LabelSet


class Format(Protocol):
    title: str
    kind: str  # of the files that it reads: json, xml, csv or txt
    file_name: str = ""  # if one file can hold everything
    flat: bool = False  # its images are known by their stems, with no folders
    lists_classes: bool = False  # in each file. Otherwise a class that any file has was looked for in all

    def read(self, document: Any, name: PurePosixPath, draft: Draft) -> bool:
        """False if the parsed file is not of this format. One that is, but is faulty, raises `BoxhoundError`."""

    def write(self, labels: LabelSet) -> dict[str, bytes]:
        """By path. The file that describes the others comes last."""

    def image_path(self, image: LabelledImage) -> str:
        return f"images/{image.name}"


@dataclass
class Entry:
    name: str
    width: float | None = None
    height: float | None = None
    sha256: str = ""
    in_shares: bool = False
    aliases: tuple[str, ...] = ()
    boxes: list[Box] = field(default_factory=list)
    crowded: set[str] = field(default_factory=set)
    unsure: set[str] = field(default_factory=set)  # classes with an object that could not be read
    predicted: bool = False

    def add(self, label: str, edges: Sequence[float], marks: Collection[str] = ()) -> None:
        if not (label := label.strip()):
            raise BoxhoundError(f"a box on {self.name} has no class. Give it one.")
        if not all(abs(edge) < 1e9 for edge in edges):
            raise BoxhoundError(f'a box of "{label}" on {self.name} lacks an edge, or has one that is no plain number.')
        self.predicted |= PREDICTED in marks
        if TOO_MANY in marks:
            self.crowded.add(label)
        else:  # one dragged up or to the left has its corners swapped in some tools
            (x1, x2), (y1, y2) = sorted(edges[::2]), sorted(edges[1::2])
            self.boxes.append(Box(label, x1, y1, x2, y2, 1.0, *(flag in marks for flag in FLAGS)))


class Draft:
    def __init__(self) -> None:
        self.classes: dict[str, str] = {}
        self.entries: list[Entry] = []
        self.problems: dict[str, list[str]] = defaultdict(list)

    def image(self, file: PurePosixPath, name: str, *values: Any, **more: Any) -> Entry:
        """The label file's folder tells apart images of one name, as in train/a.jpg and valid/a.jpg."""
        self.entries.append(entry := Entry(str(file.parent / name.strip().replace("\\", "/")), *values, **more))
        return entry

    def finished(self) -> LabelSet:
        used = [name for each in self.entries for name in (*(box.label for box in each.boxes), *each.crowded)]
        classes = self.classes | dict.fromkeys((name for name in used if name not in self.classes), "")
        everything, images = frozenset(classes), []
        for each in self.entries:
            if each.predicted:
                self.problems[PREDICTIONS].append(each.name)
                continue
            if each.unsure:
                self.problems["have an object that is no box, so its class stays unlabelled"].append(each.name)
            labels = Labels(Boxes.from_rows(each.boxes), everything - each.unsure, frozenset(each.crowded))
            width, height = (round(side) if side and 0 < side < 1e9 else 0 for side in (each.width, each.height))
            images.append(
                LabelledImage(each.name, labels, width, height, each.sha256, None, "", each.in_shares, each.aliases)
            )
        return LabelSet(classes, images, dict(self.problems))


def around(points: Sequence[float]) -> list[float]:
    """The box around x, y, x, y..."""
    pairs = np.reshape(points[: len(points) // 2 * 2] or [math.nan] * 2, (-1, 2))
    return [*pairs.min(axis=0).tolist(), *pairs.max(axis=0).tolist()]


def turned(edges: Sequence[float], degrees: float, pivot: tuple[float, float]) -> Sequence[float]:
    """The box around one that is turned clockwise."""
    if not degrees or not math.isfinite(degrees):
        return edges
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    corners = np.array([(x, y) for x in edges[::2] for y in edges[1::2]]) - pivot
    return around((corners @ [[cos, sin], [-sin, cos]] + pivot).ravel().tolist())


def is_set(text: object) -> bool:
    return str(text).strip().lower() in ("1", "1.0", "true", "yes", "y", "x")
