"""The files of a folder or a zip, or one file, within limits. Nothing is ever unpacked to disk."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from boxhound.errors import BoxhoundError

MAX_BYTES = 1_000_000_000  # that are read, in all
MAX_FILES = 2_000_000

_MAX_RATIO, _SMALL = 100, 10_000_000  # labels shrink up to about thirtyfold


class Archive:
    def __init__(self, path: Path, packed: zipfile.ZipFile | None) -> None:
        self.path, self.packed, self._room = path, packed, MAX_BYTES
        self.alone = not packed and not path.is_dir()
        self.members: dict[PurePosixPath, Path | zipfile.ZipInfo] = {}
        for name, member in self._listed():
            if not any(part.startswith((".", "__MACOSX")) and part != ".." for part in name.parts) or self.alone:
                self.members[name] = member
            if len(self.members) > MAX_FILES:
                raise BoxhoundError(f"{path} holds over {MAX_FILES:,} files. Name a part of it.")
        if packed:  # before any is unpacked
            texts = [each for each in packed.infolist() if each.filename.lower().endswith(("json", "xml", "txt", "sv"))]
            unpacked, size = sum(each.file_size for each in texts), sum(each.compress_size for each in texts)
            if unpacked > max(_SMALL, _MAX_RATIO * size):
                raise BoxhoundError(f"{path} unpacks to over {_MAX_RATIO} times its size, which no labels do.")

    def where(self, name: PurePosixPath) -> Path:
        member = self.members[name]
        return member if isinstance(member, Path) else self.path / name

    def read(self, name: PurePosixPath, most: int = MAX_BYTES) -> bytes:
        member = self.members[name]
        size = member.stat().st_size if isinstance(member, Path) else member.file_size
        if size > most:
            raise BoxhoundError(f"it is over the limit of {most // 10**6:,} MB. Split it into smaller files.")
        if (room := self._room - size) < 0:
            raise BoxhoundError(f"{self.path} holds over {MAX_BYTES // 10**6:,} MB of labels. Import it in parts.")
        self._room = room
        if isinstance(member, Path):
            return member.read_bytes()
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others ignore the stated size
            raise BoxhoundError("it is packed in an unusual way. Unpack the zip, and name the folder.")
        assert self.packed
        with self.packed.open(member) as file:
            return file.read(size)

    def _listed(self) -> Iterator[tuple[PurePosixPath, Path | zipfile.ZipInfo]]:
        if self.packed:
            files = (each for each in self.packed.infolist() if not each.is_dir())
            yield from ((PurePosixPath(each.filename.replace("\\", "/").lstrip("/")), each) for each in files)
        elif self.alone:
            yield PurePosixPath(self.path.name), self.path
        for folder, folders, names in () if self.packed else os.walk(self.path):
            folders[:] = sorted(each for each in folders if each[0] != ".")
            inner = PurePosixPath(Path(folder).relative_to(self.path).as_posix())
            yield from ((inner / name, file) for name in sorted(names) if (file := Path(folder, name)).is_file())


@contextmanager
def opened_archive(path: Path) -> Iterator[Archive]:
    if not (path.is_file() or path.is_dir()):
        raise BoxhoundError(f"There is no label file at {path}. Check the path.")
    try:
        if path.is_file() and (path.suffix.lower() == ".zip" or zipfile.is_zipfile(path)):
            with zipfile.ZipFile(path) as packed:
                yield Archive(path, packed)
        else:
            yield Archive(path, None)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise BoxhoundError(f"{path} is a damaged or locked zip ({error}). Unpack it, and name the folder.") from error
