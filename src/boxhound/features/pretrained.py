"""The default encoder: OWL-ViT's windows and DINOv2's grid; and DINOv2 alone, at any size."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidProtobuf
from PIL import Image

from boxhound.features import runtime
from boxhound.features.layout import GRID, PATCH_PIXELS, SNAP, SUBPIXELS, WINDOW_PIXELS, Features
from boxhound.features.models import DINO, OWL_VIT, Published, built
from boxhound.parallel import Progress, silent


class PretrainedEncoder:
    """Safe to call from many threads at once."""

    def __init__(self, progress: Progress = silent) -> None:
        self._windows, self._grid = _start(OWL_VIT, GRID, progress), _start(DINO, GRID, progress)

    def encode(self, pixels: Image.Image) -> Features:
        centre_size, embeddings, shift, scale = self._windows.run(None, given := {"pixels": np.asarray(pixels)})
        (tokens,) = self._grid.run(None, given)
        centre, half = centre_size[:, :2], centre_size[:, 2:] / 2
        return Features(
            boxes=np.hstack([centre - half, centre + half]).clip(0, 1)[None],
            shift=shift.T,
            scale=scale.T,
            embeddings=embeddings[None],
            cells=tokens[None, 1:],
            whole=tokens[:1] / np.linalg.norm(tokens[0]),
        )

    def encode_part(self, pixels: Image.Image, frame: NDArray[np.float32]) -> Features:
        """`frame` is x1, y1, x2, y2 as shares of the image."""
        edges = np.floor(frame.astype(float).clip(0, 1) * np.tile(pixels.size, 2) * SUBPIXELS + SNAP) / SUBPIXELS
        return self.encode(pixels.resize((WINDOW_PIXELS, WINDOW_PIXELS), box=tuple(edges.tolist())))


class Dino:
    """DINOv2 with `grid` cells along each side. Safe to call from many threads at once."""

    def __init__(self, grid: int, progress: Progress = silent) -> None:
        self.side = grid * PATCH_PIXELS
        self._network = _start(DINO, grid, progress)

    def tokens(self, pixels: Image.Image) -> NDArray[np.float32]:
        """The whole image's, and then each cell's, row by row."""
        small = pixels.resize((self.side, self.side), reducing_gap=3)  # quicker than the network's own resizing
        return self._network.run(None, {"pixels": np.asarray(small)})[0]


Started = TypeVar("Started")

_started: dict[object, Any] = {}
_locks: dict[object, threading.Lock] = {}


def get_encoder(progress: Progress = silent) -> PretrainedEncoder:
    return _the_only("encoder", lambda: PretrainedEncoder(progress))


def get_dino(grid: int, progress: Progress = silent) -> Dino:
    return _the_only(grid, lambda: Dino(grid, progress))


def _the_only(key: object, start: Callable[[], Started]) -> Started:
    with _locks.setdefault(key, threading.Lock()):
        if key not in _started:
            _started[key] = start()
        return _started[key]


def network_file(model: Published, grid: int, progress: Progress) -> Path:
    def build(folder: Path) -> bytes:
        from boxhound.features import towers

        return towers.build_grid(folder, bits, grid) if model is DINO else towers.build_windows(folder, bits)

    bits = runtime.weight_bits()
    return built(model, f"grid{grid}-{bits}.onnx", build, progress)


def _start(model: Published, grid: int, progress: Progress) -> Any:
    path = network_file(model, grid, progress)
    try:
        return runtime.start(path, runtime.best_provider())
    except InvalidProtobuf:
        path.unlink()
        return runtime.start(network_file(model, grid, progress), runtime.best_provider())
