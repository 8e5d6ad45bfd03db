"""The default encoder: OWL-ViT's windows and DINOv2's grid; and DINOv2 on a small copy, for a glance."""

import threading
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boxhound.features import runtime
from boxhound.features.layout import GLANCE_GRID, GLANCE_PIXELS, GRID_PIXELS, WINDOW_PIXELS, Features
from boxhound.features.models import DINO, OWL_VIT, Published, built
from boxhound.parallel import Progress, silent


class PretrainedEncoder:
    """Safe to call from many threads at once."""

    def __init__(self, progress: Progress = silent) -> None:
        self._windows, self._grid = _start(OWL_VIT, "windows", progress), _start(DINO, "grid", progress)

    def encode(self, pixels: Image.Image) -> Features:
        centre_size, embeddings, shift, scale = self._windows.run(None, _squared(pixels, WINDOW_PIXELS))
        (tokens,) = self._grid.run(None, _squared(pixels, GRID_PIXELS))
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
        edges = frame.astype(float).clip(0, 1) * np.tile(pixels.size, 2)
        return self.encode(pixels.resize((WINDOW_PIXELS, WINDOW_PIXELS), box=tuple(edges.tolist())))


class Glancer:
    """Safe to call from many threads at once."""

    def __init__(self, progress: Progress = silent) -> None:
        self._network = _start(DINO, "glance", progress)

    def embed(self, pixels: Image.Image) -> NDArray[np.float32]:
        return self._network.run(None, _squared(pixels, GLANCE_PIXELS))[0][0]


Started = TypeVar("Started", PretrainedEncoder, Glancer)

_started: dict[type, Any] = {}
_locks = {PretrainedEncoder: threading.Lock(), Glancer: threading.Lock()}


def get_encoder(progress: Progress = silent) -> PretrainedEncoder:
    return _the_only(PretrainedEncoder, progress)


def get_glancer(progress: Progress = silent) -> Glancer:
    return _the_only(Glancer, progress)


def _the_only(kind: type[Started], progress: Progress) -> Started:
    with _locks[kind]:
        if kind not in _started:
            _started[kind] = kind(progress)
        return _started[kind]


def _start(model: Published, tower: str, progress: Progress) -> Any:
    bits = runtime.weight_bits()
    path = built(model, f"{tower}-{bits}.onnx", partial(_build, tower, bits), progress)
    return runtime.start(path, runtime.best_provider())


def _build(tower: str, bits: int, folder: Path) -> bytes:
    from boxhound.features import towers

    if tower == "glance":
        return towers.build_grid(folder, bits, GLANCE_GRID)
    return {"windows": towers.build_windows, "grid": towers.build_grid}[tower](folder, bits)


def _squared(pixels: Image.Image, side: int) -> dict[str, object]:
    return {"pixels": np.asarray(pixels.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3))}
