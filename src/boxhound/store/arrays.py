"""Named arrays in a file of the cache."""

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
    # Damage can land in any field of a zip, or of an array's header, and each fails in its own way.
    with suppress(Exception), path.open("rb") as file, np.load(file) as arrays:
        return dict(arrays)
    return {}
