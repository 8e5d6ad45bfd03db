"""What a `Detector` runs on: a trained model with its encoders, or an exported file. Neither holds any code."""

import json
import math
import zipfile
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from PIL import Image

from boxhound.boxes import Boxes
from boxhound.detector.model import Model
from boxhound.detector.tiling import grid_for
from boxhound.errors import BoxhoundError
from boxhound.features.layout import WINDOW_PIXELS
from boxhound.parallel import Progress
from boxhound.store.arrays import load_arrays
from boxhound.workflows.methods import get_method

CARD, LEAST = "boxhound", "min_scores"  # names in an ONNX file

MAX_BYTES = 2_000_000_000


class Engine(Protocol):
    classes: tuple[str, ...]
    least: list[float]
    expected: list[tuple[float, float] | None]
    least_side: int | None  # of the pixels that it can use; tiles need them all

    def start(self, progress: Progress) -> None: ...

    def find(self, pixels: Image.Image, size: tuple[int, int], least: float | None) -> Boxes:
        """As shares of the image. `size` is its own, of which `pixels` may be a reduced copy."""


class Trained(Engine):
    def __init__(self, model: Model, features: str) -> None:
        self._model, self._features, calibration = model, features, model.calibration
        self.classes, self.least = model.classes, calibration.least.tolist()
        pairs = zip(calibration.recalls.tolist(), calibration.precisions.tolist(), strict=True)
        self.expected = [None if math.isnan(pair[0]) else pair for pair in pairs]
        self.least_side = None if model.tile_side else get_method(features).least_side

    def start(self, progress: Progress) -> None:
        get_method(self._features).load((), progress)

    def find(self, pixels: Image.Image, size: tuple[int, int], least: float | None) -> Boxes:
        view = get_method(self._features).fresh(pixels, grid_for(*size, self._model.tile_side))
        return self._model.detect(view, least)


class Packaged(Engine):
    def __init__(self, path: Path) -> None:
        import onnx

        from boxhound.features import runtime

        model = onnx.load_model_from_string(path.read_bytes())
        card: dict[str, Any] = json.loads(next(each.value for each in model.metadata_props if each.key == CARD))
        # With every box let through, any least score can be applied afterwards.
        least = next(each for each in model.graph.initializer if each.name == LEAST)
        least.raw_data = bytes(len(least.raw_data))
        self._session = runtime.start(model.SerializeToString(), runtime.best_provider())
        self.classes = tuple(each["name"] for each in card["classes"])
        self.least = [each["min_score"] for each in card["classes"]]
        self.expected = [None if recall < 0 else (recall, precision) for recall, precision in card["expected"]]
        self.least_side = None if card["tile_side"] else WINDOW_PIXELS

    def start(self, progress: Progress) -> None:
        pass

    def find(self, pixels: Image.Image, size: tuple[int, int], least: float | None) -> Boxes:
        edges, scores, labels = self._session.run(None, {"image": np.asarray(pixels)})
        boxes = Boxes(edges / np.tile(pixels.size, 2), np.array(self.classes)[labels], scores)
        return boxes[scores >= (np.array(self.least, np.float32)[labels] if least is None else least)]


def load_engine(path: Path) -> Engine:
    if not path.is_file():
        raise BoxhoundError(f"There is no detector at {path}. Check the path.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError
        with path.open("rb") as file:
            if file.read(2) != b"PK":
                return Packaged(path)
            if sum(each.file_size for each in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
                raise ValueError
        features = (arrays := load_arrays(path))["features"].item()
        return Trained(get_method(features).model.from_arrays(arrays), features)
    except Exception as error:  # ONNX Runtime's errors have no common class
        raise BoxhoundError(f"{path} is damaged, or is no detector that Boxhound exported. Export it again.") from error
