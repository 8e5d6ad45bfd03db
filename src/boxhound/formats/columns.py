"""The columns of a table of boxes or votes, by the names that people give them."""

from collections.abc import Iterable, Iterator, Sequence

from boxhound.errors import BoxhoundError
from boxhound.formats.sheets import Row, column_key, to_number

# The headers that each column may have, likeliest first.
IMAGE = (
    *("image", "filename", "imagename", "imagepath", "filepath", "file", "path", "imageurl", "imageid"),
    *("item", "itemid", "task", "taskid"),
)
WORKER = ("worker", "workerid", "annotator", "annotatorid", "user", "userid", "participant", "rater", "performer")
LABEL = ("label", "class", "classname", "category", "vote", "answer")
CORNERS = (("x1", "xmin", "left"), ("y1", "ymin", "top"), ("x2", "xmax", "right"), ("y2", "ymax", "bottom"))
SIZES = (
    ("x", "bboxx", *CORNERS[0]),
    ("y", "bboxy", *CORNERS[1]),
    ("bboxwidth", "w", "width"),
    ("bboxheight", "h", "height"),
)


def find(header: Row, names: Iterable[str]) -> int | None:
    return next((header.index(name) for name in names if name in header), None)


def edges(header: Row) -> tuple[list[int | None], bool]:
    """The four columns of a box, if there are any; and whether the last two are its width and height."""
    corners, sizes = ([find(header, names) for names in way] for way in (CORNERS, SIZES))
    return (corners, False) if None not in corners else (sizes if None not in sizes else [], True)


def cells(header: Row, rows: Iterator[Row], columns: Sequence[int | None], needed: int = 1) -> Iterator[Row]:
    """Those of each row in these columns. The first `needed` must not be empty."""
    width = len(header)
    places = [width if at is None else at for at in columns]
    for row in rows:
        if len(row) > width and any(row[width:]):
            raise BoxhoundError(f"a row has more cells than the header: {','.join(row)[:100]}")
        row += [""] * (width + 1 - len(row))
        if row[0].startswith(("#", "```")) and not any(row[1:]):
            continue
        if not all((picked := [row[at] for at in places])[:needed]):
            what = " or no ".join(("image", "worker")[:needed])
            raise BoxhoundError(f"a row has no {what}: {','.join(row).rstrip(',')[:100]}")
        if column_key(row[0]) != header[0] or [*map(column_key, row[:width])] != header:  # files were joined
            yield picked


class BoxReader:
    """For one file. With `sized`, the last two cells are a width and a height."""

    def __init__(self, sized: bool) -> None:
        self._sized, self._comma, self._grouped = sized, "", ""

    def __call__(self, given: Row, what: str) -> tuple[float, float, float, float] | None:
        if all(cell.casefold() in ("", "nan", "na", "n/a", "null", "none") for cell in given):
            return None
        x1, y1, x2, y2 = numbers = [*map(to_number, given)]
        if not all(abs(each) < 1e9 for each in numbers):
            raise BoxhoundError(f"{what} needs four plain numbers, not {' | '.join(given)}.")
        for cell in given:
            if "," in cell and "." not in cell:
                self._comma = cell
            elif cell[-4:-3] == "." and len(cell) < 7 and cell[0] != "0":
                self._grouped = cell
        if self._comma and self._grouped:
            raise BoxhoundError(f"beside {self._comma}, {self._grouped} may be in thousands. Save it without grouping.")
        (x1, x2), (y1, y2) = sorted((x1, x2 + self._sized * x1)), sorted((y1, y2 + self._sized * y1))
        return x1, y1, x2, y2
