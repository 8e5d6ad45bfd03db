"""The kinds of features that a project can use."""

import threading
from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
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


def encode_part(encoder: Encoder, pixels: Image.Image, frame: NDArray[np.float32]) -> Features:
    """`frame` is x1, y1, x2, y2 as shares of the image."""
    edges = frame.astype(float).clip(0, 1) * np.tile(pixels.size, 2)
    return encoder.encode(pixels.resize((encoder.least_side, encoder.least_side), box=tuple(edges.tolist())))


def get_encoder(kind: str, progress: Progress = silent) -> Encoder:
    """The process's one encoder of this kind."""
    with _lock:
        if kind not in _started:
            _started[kind] = ENCODERS[kind](progress)
        return _started[kind]
