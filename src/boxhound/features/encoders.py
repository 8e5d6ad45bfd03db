"""The kinds of features that a project can use."""

import threading
from collections.abc import Callable
from typing import Protocol

from PIL import Image

from boxhound.features.layout import Features
from boxhound.features.pretrained import PretrainedEncoder
from boxhound.parallel import Progress, silent


class Encoder(Protocol):
    least_side: int  # pixels beyond this many along a side add nothing

    def encode(self, pixels: Image.Image) -> Features: ...


ENCODERS: dict[str, Callable[[Progress], Encoder]] = {"pretrained": PretrainedEncoder}

_started: dict[str, Encoder] = {}
_lock = threading.Lock()


def get_encoder(kind: str, progress: Progress = silent) -> Encoder:
    """The process's one encoder of this kind."""
    with _lock:
        if kind not in _started:
            _started[kind] = ENCODERS[kind](progress)
        return _started[kind]
