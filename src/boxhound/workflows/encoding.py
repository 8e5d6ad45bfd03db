"""From an image's bytes to all that a project keeps of it. The same code runs here and on a cluster."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from boxhound.images import load_image
from boxhound.parallel import Progress, silent
from boxhound.search.copies import Fingerprint
from boxhound.workflows.copies import fingerprint
from boxhound.workflows.methods.base import Method


class Encoded(NamedTuple):
    size: tuple[int, int]
    look: NDArray[np.float16]
    fingerprint: Fingerprint | None = None
    record: NDArray[np.void] | None = None  # its windows

    def to_arrays(self) -> dict[str, Any]:
        parts = self._asdict() | {"fingerprint": self.fingerprint and self.fingerprint.thumbnail}
        return {name: each for name, each in parts.items() if each is not None}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "Encoded":
        width, height = arrays["size"].tolist()
        given = Fingerprint(arrays["fingerprint"], (width, height)) if "fingerprint" in arrays else None
        return cls((width, height), arrays["look"], given, arrays.get("record"))


def load(method: Method, windows: bool, progress: Progress = silent) -> None:
    """Start the networks that `encode` will need."""
    if windows:
        method.load((), progress)
    method.descriptor.load(progress)


def encode(method: Method, content: bytes, windows: bool, compared: bool = False) -> Encoded:
    """Without `windows` it is a glance, with a fingerprint only if the image is to be `compared`."""
    picture = load_image(content, method.least_side if windows or compared else method.descriptor.least_side)
    return Encoded(
        (picture.width, picture.height),
        method.descriptor.describe(picture.pixels),
        fingerprint(picture) if windows or compared else None,
        method.encode(picture.pixels) if windows else None,
    )
