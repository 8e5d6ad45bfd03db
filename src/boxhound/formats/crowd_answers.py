"""CSV files of many people's boxes or votes, a row for each."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from boxhound.boxes import Box, Boxes
from boxhound.errors import BoxhoundError
from boxhound.formats import columns, sheets
from boxhound.formats.columns import IMAGE, LABEL, WORKER, find
from boxhound.formats.sheets import Row

MAX_BOXES = 10_000  # in one image, from everyone


class VoteRows(NamedTuple):
    images: list[str]
    workers: list[str]
    labels: list[str]


BoxRows = dict[tuple[str, str], Boxes]  # by image and worker, in the file's order


def read_answers(path: Path) -> VoteRows | BoxRows:
    """Boxes if it has their columns. A row with no box means "none here"; one with no vote is passed over."""
    if not path.is_file():
        raise BoxhoundError(f"There is no file at {path}. Check the path.")
    table = sheets.find_table(sheets.read_text(path), lambda row: None not in (find(row, IMAGE), find(row, WORKER)))
    if not table:
        raise BoxhoundError(f"{path} has no header with the columns image and worker. Add one.")
    header, (edges, sized) = table[0], columns.edges(table[0])
    image, worker, label = (find(header, names) for names in (IMAGE, WORKER, LABEL))
    some_edges = {find(header, names) for names in (*columns.CORNERS, ("x", "y", "bbox", "box"))} != {None}
    if not edges and (label is None or some_edges):
        raise BoxhoundError(f"{path} needs the columns x1, y1, x2 and y2 for boxes, or only label for votes.")
    try:
        picked = columns.cells(*table, [image, worker, label, *edges], needed=2)
        found = _boxes(picked, sized) if edges else _votes(picked)
    except BoxhoundError as error:
        raise BoxhoundError(f"{path}: {error}") from error
    if not (found if isinstance(found, dict) else found.images):
        raise BoxhoundError(f"{path} has a header but no answers.")
    return found


def _votes(rows: Iterable[Row]) -> VoteRows:
    found, spelled = VoteRows([], [], []), _Spellings()
    for image, worker, label in rows:
        if label:
            found.images.append(image)
            found.workers.append(worker)
            found.labels.append(spelled[label])
    return found


def _boxes(rows: Iterable[Row], sized: bool) -> BoxRows:
    found: dict[tuple[str, str], list[Box]] = {}
    counts, spelled, read_box = defaultdict[str, int](int), _Spellings(), columns.BoxReader(sized)
    for image, worker, label, *cells in rows:
        boxes = found.setdefault((image, worker), [])
        if not (edges := read_box(cells, f"{worker}'s box on {image}")):
            continue
        boxes.append(Box(spelled[label or "object"], *edges))
        counts[image] += 1
        if counts[image] > MAX_BOXES:
            raise BoxhoundError(f"it has over {MAX_BOXES:,} boxes on {image}. Check its image column.")
    none = Boxes()
    return {key: Boxes.from_rows(boxes) if boxes else none for key, boxes in found.items()}


class _Spellings(dict[str, str]):
    """Labels that differ only in letter case are one, spelled as it first was."""

    def __missing__(self, label: str) -> str:
        self[label] = self.setdefault("\0" + unicodedata.normalize("NFKC", label).casefold(), label)
        return self[label]
