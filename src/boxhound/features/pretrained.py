"""The default encoder: OWL-ViT's windows and DINOv2's grid."""

import threading
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from boxhound.features import runtime
from boxhound.features.layout import GRID_PIXELS, WINDOW_PIXELS, Features
from boxhound.features.models import DINO, OWL_VIT, built
from boxhound.parallel import Progress, silent


class PretrainedEncoder:
    """Safe to call from many threads at once."""

    def __init__(self, progress: Progress = silent) -> None:
        bits = runtime.weight_bits()
        self._windows, self._grid = (
            runtime.start(
                built(model, f"{tower}-{bits}.onnx", partial(_build, tower, bits), progress), runtime.best_provider()
            )
            for model, tower in ((OWL_VIT, "windows"), (DINO, "grid"))
        )

    def encode(self, pixels: Image.Image) -> Features:
        def squared(side: int) -> dict[str, object]:
            return {"pixels": np.asarray(pixels.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3))}

        centre_size, embeddings, shift, scale = self._windows.run(None, squared(WINDOW_PIXELS))
        (tokens,) = self._grid.run(None, squared(GRID_PIXELS))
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


_started: list[PretrainedEncoder] = []
_lock = threading.Lock()


def get_encoder(progress: Progress = silent) -> PretrainedEncoder:
    """The process's only one."""
    with _lock:
        if not _started:
            _started.append(PretrainedEncoder(progress))
        return _started[0]


def _build(tower: str, bits: int, folder: Path) -> bytes:
    from boxhound.features import towers

    return {"windows": towers.build_windows, "grid": towers.build_grid}[tower](folder, bits)
