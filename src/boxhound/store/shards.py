"""Results on their way from a cluster's workers, in a shared folder. A shard is a few files' worth."""

import io
import uuid
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, Any]

_LENGTH_BYTES = 8


class Shard:
    """Each attempt at it appends to a file of its own, so one that was given up for dead can do no harm."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self) -> dict[int, Arrays]:
        """What has been written whole, by its place in the shard."""
        found = {}
        for path in self.folder.glob("*"):
            with path.open("rb") as file, suppress(ValueError, EOFError, zipfile.BadZipFile):
                while length := int.from_bytes(file.read(_LENGTH_BYTES)):
                    arrays = dict(np.load(io.BytesIO(file.read(length))))
                    found[int(arrays.pop("place"))] = arrays
        return found

    @contextmanager
    def writing(self) -> Iterator[Callable[[int, Mapping[str, Any]], None]]:
        def write(place: int, arrays: Mapping[str, Any]) -> None:
            np.savez(content := io.BytesIO(), allow_pickle=False, place=place, **arrays)
            file.write(content.tell().to_bytes(_LENGTH_BYTES) + content.getvalue())
            file.flush()

        self.folder.mkdir(exist_ok=True)
        with (self.folder / uuid.uuid4().hex).open("wb") as file:
            yield write
