"""Run a finished detector on new images."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from boxhound.boxes import Boxes
from boxhound.detector.model import Model
from boxhound.detector.tiling import grid_for
from boxhound.detector.windows import Array
from boxhound.errors import BoxhoundError, UnreadableImageError
from boxhound.formats.pictures import draw_boxes
from boxhound.images import ImageSource, Picture, find_images, load_image, relative_names
from boxhound.parallel import Progress, parallel_map, silent
from boxhound.workflows.methods import get_method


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
        self._model = model
        self._method = get_method(features)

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
        try:
            return self._detect(image, _checked(min_score))[2]
        except UnreadableImageError as error:
            name = image if isinstance(image, str | os.PathLike) else "the image"
            raise UnreadableImageError(f"Could not read {name}: {error}.") from error

    def detect_files(
        self,
        paths: Iterable[str | os.PathLike[str]],
        min_score: float | None = None,
        draw: str | os.PathLike[str] | None = None,
        progress: Progress = silent,
        watch: Callable[[Path, Picture, Array], None] = lambda *_: None,
    ) -> Iterator[Detection]:
        """Files and folders, in order and on all cores. `draw` names a folder for copies with the boxes on."""
        least, files = _checked(min_score), find_images(paths)
        drawings = _drawing_paths(files, Path(draw)) if draw else {}
        self._method.load((), progress)

        def detect(path: Path) -> Detection:
            try:
                picture, whole, boxes = self._detect(path, least)
            except UnreadableImageError as error:
                return Detection(path, error=str(error))
            watch(path, picture, whole)
            if draw:
                pixels = picture.pixels
                shown = boxes.scaled(pixels.width / picture.width, pixels.height / picture.height)
                draw_boxes(pixels, shown, self.classes, drawings[path])
            return Detection(path, boxes, picture.width, picture.height)

        def results() -> Iterator[Detection]:
            with closing(parallel_map(detect, files)) as found:
                for done, result in enumerate(found, 1):
                    progress("Detecting", done, len(files))
                    yield result

        return results()

    def _detect(self, image: ImageSource, least: float | None) -> tuple[Picture, Array, Boxes]:
        side = self._model.tile_side
        picture = load_image(image, None if side else self._method.least_side)  # tiles need every pixel
        view, whole = self._method.fresh(picture.pixels, grid_for(picture.width, picture.height, side))
        return picture, whole, self._model.detect(view, least).scaled(picture.width, picture.height)


def _checked(min_score: float | None) -> float | None:
    if min_score is not None and not 0 <= min_score <= 1:
        raise BoxhoundError(f"The least score must lie between 0 and 1, not {min_score}.")
    return min_score


def _drawing_paths(files: list[Path], folder: Path) -> dict[Path, Path]:
    # The suffix keeps a drawing from ever taking the place of its original, or of another's drawing.
    return {file: folder / f"{name}.boxes.jpg" for file, name in zip(files, relative_names(files), strict=True)}
