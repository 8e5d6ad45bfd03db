"""CSV files of many people's boxes or votes, a row for each."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from boxhound.boxes import Box, Boxes
from boxhound.errors import BoxhoundError
from boxhound.formats import sheets
from boxhound.formats.sheets import Row

MAX_BOXES = 10_000  # in one image, from everyone

# The headers that each column may have, likeliest first.
_IMAGE = ("image", "imageid", "imagename", "imageurl", "filename", "file", "item", "itemid", "task", "taskid")
_WORKER = ("worker", "workerid", "annotator", "annotatorid", "user", "userid", "participant", "rater", "performer")
_LABEL = ("label", "class", "category", "vote", "answer")
_CORNERS = (("x1", "xmin", "left"), ("y1", "ymin", "top"), ("x2", "xmax", "right"), ("y2", "ymax", "bottom"))
_SIZES = (("x", *_CORNERS[0]), ("y", *_CORNERS[1]), ("width", "w"), ("height", "h"))


class VoteRows(NamedTuple):
    images: list[str]
    workers: list[str]
    labels: list[str]


BoxRows = dict[tuple[str, str], Boxes]  # by image and worker, in the file's order


def read_answers(path: Path) -> VoteRows | BoxRows:
    """Boxes if it has their columns. A row with no box means "none here"; one with no vote is passed over."""
    if not path.is_file():
        raise BoxhoundError(f"There is no file at {path}. Check the path.")
    text = sheets.read_text(path)
    if not (table := sheets.find_table(text, lambda row: None not in (_find(row, _IMAGE), _find(row, _WORKER)))):
        raise BoxhoundError(f"{path} has no header with the columns image and worker. Add one.")
    header, rows = table
    image, worker, label = (_find(header, names) for names in (_IMAGE, _WORKER, _LABEL))
    corners, sizes = ([_find(header, names) for names in way] for way in (_CORNERS, _SIZES))
    edges = corners if None not in corners else sizes if None not in sizes else []
    if not edges and (label is None or {*corners, *sizes[:2], _find(header, ("bbox", "box"))} != {None}):
        raise BoxhoundError(f"{path} needs the columns x1, y1, x2 and y2 for boxes, or only label for votes.")
    picked = _cells(path, header, rows, [image, worker, label, *edges])
    found = _boxes(path, picked, edges is sizes) if edges else _votes(picked)
    if not (found if isinstance(found, dict) else found.images):
        raise BoxhoundError(f"{path} has a header but no answers.")
    return found


def _find(header: Row, names: Iterable[str]) -> int | None:
    return next((header.index(name) for name in names if name in header), None)


def _cells(path: Path, header: Row, rows: Iterator[Row], columns: list[int | None]) -> Iterator[Row]:
    width = len(header)
    places = [width if at is None else at for at in columns]
    for row in rows:
        if len(row) > width and any(row[width:]):
            raise BoxhoundError(f"{path} has a row with more cells than its header: {','.join(row)[:100]}")
        row += [""] * (width + 1 - len(row))
        cells = [row[at] for at in places]
        if not (cells[0] and cells[1]):
            if row[0].startswith(("#", "```")):
                continue
            raise BoxhoundError(f"{path} has a row with no image or no worker: {','.join(row).rstrip(',')[:100]}")
        if cells[1].casefold() not in _WORKER or [*map(sheets.column_key, row[:width])] != header:  # files were joined
            yield cells


def _votes(rows: Iterable[Row]) -> VoteRows:
    found, spelled = VoteRows([], [], []), _Spellings()
    for image, worker, label in rows:
        if label:
            found.images.append(image)
            found.workers.append(worker)
            found.labels.append(spelled[label])
    return found


def _boxes(path: Path, rows: Iterable[Row], sized: bool) -> BoxRows:
    found: dict[tuple[str, str], list[Box]] = {}
    counts, spelled = defaultdict[str, int](int), _Spellings()
    for image, worker, label, *cells in rows:
        boxes = found.setdefault((image, worker), [])
        if all(cell.casefold() in ("", "nan", "na", "n/a", "null", "none") for cell in cells):
            continue
        x1, y1, x2, y2 = edges = [*map(_number, cells)]
        if not all(abs(edge) < 1e9 for edge in edges):
            raise BoxhoundError(f"{path}: {worker}'s box on {image} needs four plain numbers, not {' | '.join(cells)}.")
        (x1, x2), (y1, y2) = sorted((x1, x2 + sized * x1)), sorted((y1, y2 + sized * y1))
        boxes.append(Box(spelled[label or "object"], x1, y1, x2, y2))
        counts[image] += 1
        if counts[image] > MAX_BOXES:
            raise BoxhoundError(f"{path} has over {MAX_BOXES:,} boxes on {image}. Check its image column.")
    none = Boxes()
    return {key: Boxes.from_rows(boxes) if boxes else none for key, boxes in found.items()}


def _number(cell: str) -> float:
    """A lone comma is a decimal one, unless it could be marking thousands."""
    whole, comma, rest = cell.partition(",")
    if comma and len(rest) == 3 and 0 < len(whole.lstrip("-0")) < 3 and rest.isdecimal():
        return math.nan
    try:
        return float(cell.replace(",", "" if "." in rest else "."))
    except ValueError:
        return math.nan


class _Spellings(dict[str, str]):
    """Labels that differ only in letter case are one, spelled as it first was."""

    def __missing__(self, label: str) -> str:
        self[label] = self.setdefault("\0" + unicodedata.normalize("NFKC", label).casefold(), label)
        return self[label]
