"""Lists of image URLs: one to a line, or a column of a CSV or Parquet file."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile, islice
from pathlib import Path, PurePosixPath

from boxhound.credits import Credit, is_web_address
from boxhound.errors import BoxhoundError
from boxhound.formats import sheets
from boxhound.formats.sheets import Row
from boxhound.images import SUFFIXES

MAX_URLS = 1_000_000
SOURCE = "list"

_LIST_SUFFIXES = (".txt", ".csv", ".tsv", ".parquet", ".list", ".urls")
_PARQUET_TEXT = r"(dictionary<values=)?(large_)?string"
_SAMPLE = 100  # rows
# The headers that each field may have, likeliest first.
_URL = ("imageurl", "imgurl", "photourl", "url", "urls", "originalurl", "imagelink", "link", "src", "uri")
_FIELDS = {
    "title": ("title", "caption", "text"),
    "author": ("author", "creator", "artist", "photographer"),
    "licence": ("licence", "license"),
    "licence_url": ("licenceurl", "licenseurl"),
    "page": ("page", "pageurl", "landingpage", "landingurl", "foreignlandingurl", "originallandingurl"),
    "terms": ("terms",),
}


def is_list(path: Path) -> bool:
    if not path.is_file() or path.suffix.lower() in SUFFIXES:
        return False
    with path.open("rb") as file:
        return path.suffix.lower() in _LIST_SUFFIXES or file.read(4).lower() in (b"http", b"par1")


def read_url_list(path: Path) -> list[Credit]:
    """Each URL once, with what the list says of it."""
    with path.open("rb") as file:
        parquet = file.read(4) == b"PAR1" or path.suffix.lower() == ".parquet"
    header, body = _parquet(path) if parquet else _text(sheets.read_text(path))
    body = iter(body)
    sample = list(islice(body, _SAMPLE))
    url = _url_column(path, header, sample)
    columns = {field: header.index(name) for field, names in _FIELDS.items() for name in names[::-1] if name in header}

    found: dict[str, Credit] = {}
    for row in chain(sample, body):
        if url < len(row) and row[url] and not row[0].startswith("# ") and not row[url].startswith("#"):
            credit = Credit.of(row[url], SOURCE, **{field: row[at] for field, at in columns.items() if at < len(row)})
            found.setdefault(credit.url, credit)
            if len(found) > MAX_URLS:
                raise BoxhoundError(f"{path} is over the limit of {MAX_URLS:,} URLs. Split it into smaller files.")
    return list(found.values())


def _url_column(path: Path, header: Row, sample: list[Row]) -> int:
    counts = Counter(at for row in sample for at, cell in enumerate(row) if is_web_address(cell))
    names = {at: header[at] if at < len(header) else f"column {at + 1}" for at in sorted(counts)}
    if named := [at for name in _URL for at in names if names[at] == name]:
        return named[0]
    others = [at for at in names if names[at] not in (*_FIELDS["page"], *_FIELDS["licence_url"], *_FIELDS["licence"])]
    if not others:
        raise BoxhoundError(f"{path} lists no http or https URL. Put one on each line, or in a column named url.")
    if others[1:]:
        choices = ", ".join(names[at] for at in others)
        raise BoxhoundError(f"{path} has URLs in several columns ({choices}). Give the images' one the header url.")
    return others[0]


def _text(text: str) -> tuple[Row, Iterable[Row]]:
    first = re.search(r"(?im)^(?![ \t]*#).*?https?://.*", text)
    if not first:
        return [], []
    above, line = text[: first.start()], first[0].strip()
    known = {*_URL, *chain(*_FIELDS.values())}
    table = sheets.find_table(text, lambda row: bool(known.intersection(row))) if above.strip() else None
    if table and len(table[0]) > 1:
        return table[0], dropwhile(lambda row: not any(map(is_web_address, row)) and len(row) < 2, table[1])

    # With no header, a comma may be part of a URL. It ends one only after a file's name, or before another URL.
    for separator in sheets.SEPARATORS:
        cells = next(sheets.rows(line, separator))
        urls = [cell for cell in cells if is_web_address(cell)]
        whole = any(PurePosixPath(url.partition("?")[0]).suffix.lower() in SUFFIXES for url in urls)
        if urls and cells[1:] and (whole or separator == "\t" or urls[1:] or not is_web_address(cells[0])):
            return [], sheets.rows(text[first.start() :], separator)
    return [], ([each.strip().strip("\"'")] for each in text[first.start() :].split("\n"))


def _parquet(path: Path) -> tuple[Row, Iterable[Row]]:
    from pyarrow import ArrowException, parquet

    def header_and_rows() -> Iterator[Row]:
        try:
            with parquet.ParquetFile(path) as file:
                names = [each.name for each in file.schema_arrow if re.match(_PARQUET_TEXT, str(each.type))]
                yield [*map(sheets.column_key, names)]
                for batch in file.iter_batches(columns=names):
                    for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                        yield [(cell or "").strip() for cell in row]
        except (ArrowException, OSError, UnicodeError) as error:
            raise BoxhoundError(f"{path} cannot be read as Parquet ({error}). Export it again.") from error

    return next(rows := header_and_rows()), rows
