"""Run a finished detector on new images."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from boxhound.boxes import Boxes
from boxhound.detector.model import DEFAULT_MIN_SCORE, Model
from boxhound.errors import BoxhoundError, UnreadableImageError
from boxhound.features.encoders import get_encoder
from boxhound.features.layout import Features
from boxhound.formats.pictures import draw_boxes
from boxhound.images import ImageSource, Picture, find_images, load_image, relative_names
from boxhound.parallel import Progress, parallel_map, silent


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
        self._features = features

    @property
    def classes(self) -> list[str]:
        return list(self._model.classes)

    def detect(self, image: ImageSource, min_score: float | None = None) -> Boxes:
        """The objects in a file, its bytes, a Pillow image or an RGB array, best first."""
        try:
            return self._detect(image, _least_score(min_score))[2]
        except UnreadableImageError as error:
            name = image if isinstance(image, str | os.PathLike) else "the image"
            raise UnreadableImageError(f"Could not read {name}: {error}.") from error

    def detect_files(
        self,
        paths: Iterable[str | os.PathLike[str]],
        min_score: float | None = None,
        draw: str | os.PathLike[str] | None = None,
        progress: Progress = silent,
        watch: Callable[[Path, Picture, Features], None] = lambda *_: None,
    ) -> Iterator[Detection]:
        """Files and folders, in order and on all cores. `draw` names a folder for copies with the boxes on."""
        least, files = _least_score(min_score), find_images(paths)
        drawings = _drawing_paths(files, Path(draw)) if draw else {}
        get_encoder(self._features, progress)

        def detect(path: Path) -> Detection:
            try:
                picture, features, boxes = self._detect(path, least)
            except UnreadableImageError as error:
                return Detection(path, error=str(error))
            watch(path, picture, features)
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

    def _detect(self, image: ImageSource, least: float) -> tuple[Picture, Features, Boxes]:
        encoder = get_encoder(self._features)
        picture = load_image(image, encoder.least_side)
        features = encoder.encode(picture.pixels)
        return picture, features, self._model.detect(features, least).scaled(picture.width, picture.height)


def _least_score(min_score: float | None) -> float:
    if min_score is not None and not 0 <= min_score <= 1:
        raise BoxhoundError(f"The least score must lie between 0 and 1, not {min_score}.")
    return DEFAULT_MIN_SCORE if min_score is None else min_score


def _drawing_paths(files: list[Path], folder: Path) -> dict[Path, Path]:
    # The suffix keeps a drawing from ever taking the place of its original, or of another's drawing.
    return {file: folder / f"{name}.boxes.jpg" for file, name in zip(files, relative_names(files), strict=True)}
