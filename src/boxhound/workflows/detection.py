"""Run a finished detector on new images."""

import math
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from PIL import Image

from boxhound.boxes import Boxes
from boxhound.detector.model import Model
from boxhound.detector.tiling import grid_for
from boxhound.errors import BoxhoundError, UnreadableImageError
from boxhound.formats.pictures import draw_boxes
from boxhound.images import ImageSource, Picture, find_images, load_image, naming, relative_names
from boxhound.parallel import Progress, parallel_map, silent
from boxhound.store.shards import Arrays
from boxhound.workflows.cluster import Cluster
from boxhound.workflows.methods import get_method
from boxhound.workflows.methods.base import Method


@dataclass(frozen=True)
class Detection:
    """The result for one file. If it could not be read, `error` says why."""

    path: Path
    boxes: Boxes = field(default_factory=Boxes)
    width: int = 0
    height: int = 0
    error: str = ""


class Detector:
    """A trained detector. It does not change as its project does, and threads may share it."""

    def __init__(self, model: Model, features: str) -> None:
        self._model, self._features = model, features

    @property
    def _method(self) -> Method:
        return get_method(self._features)

    @property
    def classes(self) -> list[str]:
        return list(self._model.classes)

    @property
    def min_scores(self) -> dict[str, float]:
        """For each class, the least score that is reported unless another is asked for."""
        return dict(zip(self.classes, self._model.calibration.least.astype(float).round(4).tolist(), strict=True))

    @property
    def expected(self) -> dict[str, tuple[float, float] | None]:
        """For each class, the recall and precision at that score, by cross-validation; or None with too few labels."""
        calibration = self._model.calibration
        pairs = zip(calibration.recalls.tolist(), calibration.precisions.tolist(), strict=True)
        return {name: None if math.isnan(pair[0]) else pair for name, pair in zip(self.classes, pairs, strict=True)}

    def detect(self, image: ImageSource, min_score: float | None = None) -> Boxes:
        """The objects in a file, its bytes, a Pillow image or an RGB array, best first."""
        with naming(image):
            return self._detect(image, _checked(min_score))[1]

    def detect_files(
        self,
        paths: Iterable[str | os.PathLike[str]],
        min_score: float | None = None,
        draw: str | os.PathLike[str] | None = None,
        progress: Progress = silent,
        watch: Callable[[Path, Picture], None] = lambda *_: None,
        *,
        ray: str | None = None,
        shards: str | os.PathLike[str] = ".",
    ) -> Iterator[Detection]:
        """Files and folders, in order and on all cores. `draw` names a folder for copies with the boxes on.

        Given a Ray cluster's address, it runs there, and results come back through the shared folder `shards`.
        """
        least, files = _checked(min_score), find_images(paths)
        drawings = _drawing_paths(files, Path(draw)) if draw else {}

        def draw_on(path: Path, pixels: Image.Image, found: Detection) -> None:
            shown = found.boxes.scaled(pixels.width / found.width, pixels.height / found.height)
            draw_boxes(pixels, shown, self.classes, drawings[path])

        def detect(path: Path) -> Detection:
            try:
                picture, boxes = self._detect(path, least)
            except UnreadableImageError as error:
                return Detection(path, error=str(error))
            watch(path, picture)
            found = Detection(path, boxes, picture.width, picture.height)
            if draw:
                draw_on(path, picture.pixels, found)
            return found

        def on_cluster(address: str) -> Generator[Detection, None, None]:
            with closing(Cluster(address, Path(shards)).map(partial(self._as_arrays, least), files)) as results:
                for path, each in zip(files, results, strict=True):
                    if isinstance(each, Exception):
                        yield Detection(path, error=str(each))
                        continue
                    found = Detection(path, Boxes(each["xyxy"], each["labels"], each["scores"]), *each["size"].tolist())
                    if draw:
                        draw_on(path, self._load(path).pixels, found)
                    yield found

        def results() -> Iterator[Detection]:
            with closing(on_cluster(ray) if ray else parallel_map(detect, files)) as found:
                for done, result in enumerate(found, 1):
                    progress("Detecting", done, len(files))
                    yield result

        if not ray:
            self._method.load((), progress)
        return results()

    def _as_arrays(self, least: float | None, path: Path) -> Arrays:
        picture, boxes = self._detect(path, least)
        return {"xyxy": boxes.xyxy, "labels": boxes.labels, "scores": boxes.scores, "size": picture[1:3]}

    def _load(self, image: ImageSource) -> Picture:
        return load_image(image, None if self._model.tile_side else self._method.least_side)  # tiles need every pixel

    def _detect(self, image: ImageSource, least: float | None) -> tuple[Picture, Boxes]:
        picture, side = self._load(image), self._model.tile_side
        view = self._method.fresh(picture.pixels, grid_for(picture.width, picture.height, side))
        return picture, self._model.detect(view, least).scaled(picture.width, picture.height)


def _checked(min_score: float | None) -> float | None:
    if min_score is not None and not 0 <= min_score <= 1:
        raise BoxhoundError(f"The least score must lie between 0 and 1, not {min_score}.")
    return min_score


def _drawing_paths(files: list[Path], folder: Path) -> dict[Path, Path]:
    # The suffix keeps a drawing from ever taking the place of its original, or of another's drawing.
    return {file: folder / f"{name}.boxes.jpg" for file, name in zip(files, relative_names(files), strict=True)}
