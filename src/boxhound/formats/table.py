"""The label formats, and reading whichever one a file, folder or zip holds."""

import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Protocol

from boxhound.errors import BoxhoundError
from boxhound.formats.coco import Coco
from boxhound.formats.label_set import LabelSet

MAX_BYTES = 1_000_000_000


class Format(Protocol):
    file_name: str  # of the label file, in an exported folder

    def read(self, content: bytes) -> LabelSet | None:
        """None if the content is not of this format. Content that is, but is faulty, raises `BoxhoundError`."""

    def write(self, labels: LabelSet) -> bytes: ...


FORMATS: dict[str, Format] = {"coco": Coco()}


def get_format(name: str) -> Format:
    if name.lower() not in FORMATS:
        raise BoxhoundError(f'There is no format "{name}". Choose from: {", ".join(FORMATS)}.')
    return FORMATS[name.lower()]


def read_labels(path: Path) -> LabelSet:
    """Every label file in `path`, as one set. The format is told from the content."""
    if not path.exists():
        raise BoxhoundError(f"There is no label file at {path}. Check the path.")
    sets = []
    try:
        for name, content in _files(path):
            try:
                found = next(filter(None, (each.read(content) for each in FORMATS.values())), None)
            except BoxhoundError as error:
                raise BoxhoundError(f"{path / name}: {error}") from error
            if found:
                # A label file's folder tells apart images of one name, as in train/a.jpg and valid/a.jpg.
                images = [replace(image, name=str(name.parent / image.name)) for image in found.images]
                sets.append(LabelSet(found.classes, images))
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise BoxhoundError(f"{path} is a damaged or locked zip ({error}). Unpack it, and name the folder.") from error
    if not sets:
        raise BoxhoundError(f'{path} holds no COCO labels: JSON with "images", "categories" and "annotations".')
    return LabelSet(
        {name: about for each in sets for name, about in each.classes.items()},
        [image for each in sets for image in each.images],
    )


def _files(path: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    room = MAX_BYTES

    def spend(size: int) -> None:
        nonlocal room
        if (room := room - size) < 0:
            raise BoxhoundError(f"{path} holds over {MAX_BYTES // 10**6} MB of labels. Split it into smaller files.")

    def wanted(name: PurePosixPath) -> bool:
        return name.suffix.lower() == ".json" and not any(part.startswith(".") for part in name.parts)

    if path.is_dir():
        for file in sorted(path.rglob("*")):
            if wanted(name := PurePosixPath(file.relative_to(path).as_posix())) and file.is_file():
                spend(file.stat().st_size)
                yield name, file.read_bytes()
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                if wanted(name := PurePosixPath(entry.filename)):
                    spend(entry.file_size)
                    with archive.open(entry) as member:
                        yield name, member.read(entry.file_size)
    else:
        spend(path.stat().st_size)
        yield PurePosixPath(), path.read_bytes()
