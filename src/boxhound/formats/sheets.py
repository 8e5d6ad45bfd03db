"""Tables as people save them, and cells that a spreadsheet cannot run."""

import csv
import io
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from boxhound.errors import BoxhoundError

MAX_BYTES = 1_000_000_000
SEPARATORS = ",;\t|"

_STARTS_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_HEADER_WITHIN = 20  # rows

Row = list[str]


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise BoxhoundError(f"{path} is over the limit of {MAX_BYTES // 10**6:,} MB. Split it into smaller files.")
    return to_text(path.read_bytes(), str(path))


def to_text(content: bytes, name: str = "it") -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeError as error:
        raise BoxhoundError(f'{name} is not UTF-8 text. Save it again as UTF-8, or as "CSV UTF-8".') from error


def rows(text: str, separator: str) -> Iterator[Row]:
    """Without empty ones, or spaces around cells."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield cells
    except csv.Error as error:
        raise BoxhoundError(f"Line {reader.line_num} cannot be read ({error}). Check its quotes.") from error


def column_key(name: str) -> str:
    """Headers that differ only in letter case or in how words are joined are one."""
    return "".join(filter(str.isalnum, name.casefold()))


def find_table(text: str, is_header: Callable[[Row], bool]) -> tuple[Row, Iterator[Row]] | None:
    """The header, as `column_key`s, and the rows under it. Titles may stand above it."""
    found = []
    for separator in SEPARATORS:
        below = rows(text, separator)
        headers = ([*map(column_key, row)] for row in islice(below, _HEADER_WITHIN))
        if header := next(filter(is_header, headers), None):
            found.append((header, below))
    return max(found, key=lambda table: len(table[0]), default=None)


def to_number(cell: str) -> float:
    """A lone comma is a decimal one, unless it could be marking thousands."""
    whole, comma, rest = cell.partition(",")
    if comma and len(rest) == 3 and 0 < len(whole.lstrip("-0")) < 3 and rest.isdecimal():
        return math.nan
    try:
        return float(cell.replace(",", "" if "." in rest else "."))
    except ValueError:
        return math.nan


def inert(cell: str) -> str:
    return f"'{cell}" if cell.lstrip(" ").startswith(_STARTS_FORMULA) else cell


def from_inert(cell: str) -> str:
    return cell[1:] if cell == inert(cell[1:]) != cell[1:] else cell


def inert_path(path: object) -> str:
    """A leading "./" keeps a spreadsheet from running a name, and leaves the path as good as it was."""
    return name if inert(name := Path(str(path)).as_posix()) == name else f"./{name}"


def to_csv(header: Sequence[str], body: Iterable[Iterable[object]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in body)
    return out.getvalue()
