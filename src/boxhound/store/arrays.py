"""Named arrays in a file of the cache."""

import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from boxhound.files import replacing


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> dict[str, Any]:
    """None of them, if the file is missing or damaged."""
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), path.open("rb") as file, np.load(file) as arrays:
        return dict(arrays)
    return {}
