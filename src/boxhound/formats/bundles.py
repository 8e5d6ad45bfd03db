"""Write many files as one result: a zip, or a folder."""

import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from boxhound.errors import BoxhoundError
from boxhound.files import replacing, write_file

Write = Callable[[str, bytes], object]

_MARK = ".boxhound-export"


def check_place(out: Path) -> None:
    if out.suffix.lower() == ".zip" or not out.exists() or (out / _MARK).exists():
        return
    if out.is_file() or any(each.name != ".DS_Store" for each in out.iterdir()):
        raise BoxhoundError(f"{out} already holds something else. Name a new or empty folder.")


@contextmanager
def writing_into(out: Path) -> Iterator[Write]:
    """A folder keeps its last result until the new one is whole. Then only files that were written here go."""
    if out.suffix.lower() == ".zip":
        with replacing(out) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            yield archive.writestr
        return
    check_place(out)
    (work := out / _MARK).mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(work / "lock", blocking=False).acquire()
    except Timeout:
        raise BoxhoundError(f"Another command is writing to {out}. Wait for it, or name another folder.") from None
    names, listing = list[str](), work / "files.json"

    def write(name: str, content: bytes) -> None:
        (work / f"{len(names)}.part").write_bytes(content)
        names.append(name)

    with lock:
        try:
            yield write
            old = json.loads(listing.read_bytes()) if listing.exists() else []
            _note(listing, [*dict.fromkeys([*names, *old])])
            # What is written last describes the rest. It goes first and comes back last, so no mix passes for a whole.
            for name in reversed(old):
                _remove(out, name)
            for at, name in enumerate(names):
                (out / name).parent.mkdir(parents=True, exist_ok=True)
                (work / f"{at}.part").replace(out / name)
            _note(listing, names)
        finally:
            for part in work.glob("*.part"):
                part.unlink()


def _note(listing: Path, names: list[str]) -> None:
    write_file(listing, json.dumps(names).encode())


def _remove(out: Path, name: str) -> None:
    if (path := out / name).parent.resolve().is_relative_to(out.resolve()):
        path.unlink(missing_ok=True)
        with suppress(OSError):  # they stop at the first that is not empty
            for folder in Path(name).parents[:-1]:
                (out / folder).rmdir()
