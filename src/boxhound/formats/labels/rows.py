"""CSV, with a row for each box. A row with no box says that its image has none."""

import json
from contextlib import suppress
from pathlib import PurePosixPath

from boxhound.errors import BoxhoundError
from boxhound.formats import columns, sheets
from boxhound.formats.labels.draft import Draft, Entry, Format, is_set
from boxhound.formats.labels.label_set import MARKS, LabelSet

_HEADER = ("image", "label", "x1", "y1", "x2", "y2", "width", "height", *MARKS, "split", "classes")
_SYNONYMS = {"iscrowd": "difficult", "isgroupof": "difficult", "istruncated": "truncated"}


class Rows(Format):
    title, kind, file_name = "CSV", "csv", "annotations.csv"

    def read(self, text: str, name: PurePosixPath, draft: Draft) -> bool:
        table = sheets.find_table(
            text, lambda row: columns.find(row, columns.IMAGE) is not None and bool(columns.edges(row)[0])
        )
        if not table:
            return False
        header, (edges, sized) = table[0], columns.edges(table[0])
        if (label := columns.find(header, (*columns.LABEL, "labelname", "name"))) is None:
            raise BoxhoundError("it has no column for the class. Add one with the header label.")
        sides = [columns.find(header, [f"image{side}", *([] if sized else [side])]) for side in ("width", "height")]
        known = {sheets.column_key(mark): mark for mark in MARKS} | _SYNONYMS
        marks = {at: known[key] for at, key in enumerate(header) if key in known}
        places = [columns.find(header, names) for names in (columns.IMAGE, columns.WORKER, ["classes"])]
        read_box = columns.BoxReader(sized)
        entries: dict[str, tuple[Entry, str]] = {}
        for image, worker, listed, given, *cells in columns.cells(*table, [*places, label, *sides, *edges, *marks]):
            if image not in entries:
                entries[image] = draft.image(name, image, *map(sheets.to_number, cells[:2])), worker
            if entries[image][1] != worker:
                raise BoxhoundError(
                    "it has several people's boxes for one image. Merge them with 'boxhound consensus'."
                )
            with suppress(ValueError, RecursionError):
                draft.classes |= dict.fromkeys(map(str, json.loads(listed) if listed[:1] == "[" else ()), "")
            if box := read_box(cells[2:6], f"a box on {image}"):
                flags = [mark for mark, cell in zip(marks.values(), cells[6:], strict=True) if is_set(cell)]
                entries[image][0].add(given if given in draft.classes else sheets.from_inert(given), box, flags)
        # Some data sets give shares of the image.
        largest = max((max(box[1:5]) for entry, _ in entries.values() for box in entry.boxes), default=2)
        for entry, _ in entries.values():
            entry.in_shares = largest < 1.5 and not (entry.width or 0) > 0
        return True

    def write(self, labels: LabelSet) -> dict[str, bytes]:
        rows: list[list[object]] = []
        for image in labels.images:
            boxes = [([b.label, *(round(edge, 2) for edge in b[1:5])], marks) for b, marks in image.marked()]
            for cells, marks in boxes or [([""] * 5, [])]:
                listed = "" if rows else json.dumps(list(labels.classes), ensure_ascii=False)
                flags = [int(mark in marks) for mark in MARKS]
                rows.append(
                    [sheets.inert_path(image.name), *cells, image.width, image.height, *flags, image.split, listed]
                )
        return {self.file_name: sheets.to_csv(_HEADER, rows).encode()}
